package diff

import (
	"maps"
	"slices"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/schema"
)

// A Text is a file or another block of an app, as diffs read it.
type Text struct {
	// Block and File are as in a Change.
	Block string `json:"block"`
	File  string `json:"file,omitempty"`
	Text  string `json:"text"`
}

// Texts returns all that an app gets in a target, with secrets by name.
func Texts(app *renderer.App, t schema.Target) ([]Text, error) {
	o, err := open(app, t)
	texts := []Text{}
	for _, id := range slices.SortedFunc(maps.Keys(o.parts), partID.compare) {
		texts = append(texts, Text{id.block, id.file, o.parts[id].text})
	}
	return texts, err
}

// Between returns what turns an app's config in one target into that in another.
func Between(app *renderer.App, from, to schema.Target) ([]Change, error) {
	old, err := open(app, from)
	if err != nil {
		return nil, err
	}
	next, err := open(app, to)
	var changes folds
	for _, id := range union(old.parts, next.parts, partID.compare) {
		changes.add(Place{app.Name, to}, id, old.parts[id], next.parts[id])
	}
	return changes.result(), err
}
