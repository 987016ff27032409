// Package commands joins the command families. Each family is a package below
// this one, with its specs beside their handlers and transcripts in its testdata.
package commands

import (
	"github.com/trellis-store/trellis/internal/commands/access"
	"github.com/trellis-store/trellis/internal/commands/admin"
	"github.com/trellis-store/trellis/internal/commands/bitmaps"
	"github.com/trellis-store/trellis/internal/commands/catalog"
	"github.com/trellis-store/trellis/internal/commands/connection"
	"github.com/trellis-store/trellis/internal/commands/diagnostics"
	"github.com/trellis-store/trellis/internal/commands/geospatial"
	"github.com/trellis-store/trellis/internal/commands/hashes"
	"github.com/trellis-store/trellis/internal/commands/hyperloglogs"
	"github.com/trellis-store/trellis/internal/commands/info"
	jsoncmd "github.com/trellis-store/trellis/internal/commands/json"
	"github.com/trellis-store/trellis/internal/commands/keys"
	"github.com/trellis-store/trellis/internal/commands/lists"
	"github.com/trellis-store/trellis/internal/commands/persistence"
	"github.com/trellis-store/trellis/internal/commands/pubsub"
	"github.com/trellis-store/trellis/internal/commands/schemas"
	"github.com/trellis-store/trellis/internal/commands/scripting"
	"github.com/trellis-store/trellis/internal/commands/sets"
	"github.com/trellis-store/trellis/internal/commands/sortedsets"
	"github.com/trellis-store/trellis/internal/commands/sorting"
	"github.com/trellis-store/trellis/internal/commands/streams"
	"github.com/trellis-store/trellis/internal/commands/strings"
	"github.com/trellis-store/trellis/internal/commands/tracking"
	"github.com/trellis-store/trellis/internal/commands/transactions"
	"github.com/trellis-store/trellis/internal/commands/transfer"
	"github.com/trellis-store/trellis/internal/engine"
	"github.com/trellis-store/trellis/internal/persist"
)

// Install registers the command families with an engine that has not started, and then
// loads the users. Register any other commands first, so that rules can name them.
func Install(e *engine.Engine, disk *persist.Manager) error {
	users := access.Install(e)
	admin.Install(e)
	catalog.Install(e)
	diagnostics.Install(e)
	connection.Install(e, users)
	jsoncmd.Install(e)
	info.Install(e)
	keys.Install(e)
	persistence.Install(e, disk)
	streams.Install(e)
	sets.Install(e)
	hyperloglogs.Install(e)
	hashes.Install(e)
	bitmaps.Install(e)
	pubsub.Install(e)
	lists.Install(e)
	sortedsets.Install(e)
	geospatial.Install(e)
	sorting.Install(e)
	schemas.Install(e)
	scripting.Install(e)
	strings.Install(e)
	tracking.Install(e)
	transactions.Install(e)
	transfer.Install(e)
	return users.Load()
}
