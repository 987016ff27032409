// Package evolve converts documents between the versions of a schema.
//
// A Step has an inverse, and neither direction loses anything: what a version
// cannot see is hidden, not removed. A hidden member stays in its object, under
// its name behind a tag that says which step hid it:
//
//	{"name":"Ada","$hidden:2.0:fax":"123"}    version 2, whose step 0 removes fax
//
// So it travels with that object through later steps and array edits. A document
// with its hidden members is in full form, and without them it is a view. The
// stored form is the full form at the document's own version.
//
// A Tree holds a document while it is converted. It opens only the containers that
// steps enter, and refers to the stored bytes for the rest.
package evolve
