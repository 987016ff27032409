package main

import (
	"encoding/json"
	"errors"
	"fmt"
)

func loseAnUpdate(s *story, ann, bob *worker) {
	s.tell("A document in a string: each worker sells a mug, and one sale is lost.")
	ann.do("SET", "mug", `{"stock":10}`)
	var seen [2]struct{ Stock int }
	for i, w := range []*worker{ann, bob} {
		text, err := w.do("GET", "mug").Text()
		s.err = errors.Join(s.err, err, json.Unmarshal([]byte(text), &seen[i]))
	}
	for i, w := range []*worker{ann, bob} {
		w.do("SET", "mug", fmt.Sprintf(`{"stock":%d}`, seen[i].Stock-1))
	}
	ann.do("GET", "mug")
}

func moveTheOperation(s *story, ann, bob *worker) {
	s.tell("Send the operation instead. In a hash, both sales count.")
	ann.do("HSET", "stock:mug", "left", 10)
	ann.do("HINCRBY", "stock:mug", "left", -1)
	bob.do("HINCRBY", "stock:mug", "left", -1)

	s.tell("So they do in a document, where a bound also stops overselling.")
	ann.do("JSON.SET", "product:mug", "$", `{"name":"Mug","stock":{"oslo":2}}`)
	for _, w := range []*worker{ann, bob, ann} {
		w.do("JSON.NUMINCRBY", "product:mug", "$.stock.oslo", -1, "LBOUND", 0)
	}
}

func keepIndexes(s *story, w *worker) {
	s.tell("Sets are indexes: what is both for the kitchen and on sale?")
	w.do("SADD", "tag:kitchen", "mug", "pan")
	w.do("SADD", "tag:sale", "mug", "hat")
	w.do("SINTER", "tag:kitchen", "tag:sale")

	s.tell("One transaction records a sale in a ranking, a recent list and an event stream.")
	w.do("ZADD", "bestsellers", 2, "pan", 1, "hat")
	w.do("MULTI")
	w.do("ZINCRBY", "bestsellers", 3, "mug")
	w.do("LPUSH", "recent", "mug")
	w.do("LTRIM", "recent", 0, 9)
	w.do("XADD", "events", "*", "sold", "mug", "units", 3)
	w.do("EXEC")
	w.do("ZRANGE", "bestsellers", 0, 1, "REV")
}

func evolve(s *story, ann, bob *worker) {
	s.tell("A profile has a schema. Version 2 renames one member and adds another.")
	ann.do("SCHEMA.CREATE", "profile", "PREFIX", "user:")
	ann.do("SCHEMA.ADD", "profile", 1, `{"required":["name"]}`)
	ann.do("JSON.SET", "user:7", "$", `{"name":"Ada"}`)
	ann.do("JSON.DEL", "user:7", "$.name")
	ann.do("SCHEMA.ADD", "profile", 2, `{"required":["nick"]}`, "STEPS",
		`[{"op":"rename","path":"$.name","to":"nick"},{"op":"add","path":"$.news","value":false}]`)

	s.tell("The deploy makes version 2 active.")
	ann.do("SCHEMA.ACTIVATE", "profile", 2)
	ann.do("JSON.SET", "user:7", "$.news", "true")
	ann.do("JSON.GET", "user:7")

	s.tell("It is rolled back, and the old program overwrites the profile. Nothing is lost.")
	ann.do("SCHEMA.ACTIVATE", "profile", 1)
	ann.do("JSON.SET", "user:7", "$", `{"name":"Ada L"}`)
	ann.do("JSON.GET", "user:7")
	bob.do("SCHEMA.USE", "profile", 2)
	bob.do("JSON.GET", "user:7")
}
