package console

import (
	"cmp"
	"slices"
	"strings"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/renderer/diff"
	"github.com/resound/resound/schema"
)

type configView struct {
	appView
	// Commit is the one that was rendered: the tip, unless the request names another.
	Commit schema.Commit `json:"commit"`
	AtTip  bool          `json:"at_tip"`
	// Released means that the newest release in the target is this config.
	Released    bool                 `json:"released"`
	Diagnostics renderer.Diagnostics `json:"diagnostics,omitempty"`
	// A view has Texts or Settings, as the parameter view says.
	Texts    []diff.Text `json:"texts,omitempty"`
	Settings []setting   `json:"settings,omitempty"`
	paging
}

func (c *console) config(r *request) (v configView, err error) {
	if v.appView, err = c.app(r); err != nil {
		return v, err
	}
	side := v.tip
	if name := r.param("commit"); name != "" {
		if side, err = c.sideOf(r.Context(), name); err != nil {
			return v, err
		}
	}
	v.Commit, v.AtTip = side.Commit, side.Commit == v.tip.Commit
	app := side.Result.Apps[v.App]
	if app == nil {
		v.Diagnostics = side.Result.Diagnostics.Errors()
		return v, nil
	}
	v.Diagnostics, v.Released = app.Diagnostics, app.Bundles[v.Target].Version == v.Cell().Version
	if r.param("view") == "text" {
		texts, err := diff.Texts(app, v.Target)
		v.Texts, v.paging = paginate(r, texts)
		return v, err
	}
	settings, err := explain(r.Context(), side, v.App, v.Target)
	query := r.param("q")
	v.Settings, v.paging = paginate(r, slices.DeleteFunc(settings, func(s setting) bool {
		return !mentions(query, cmp.Or(s.File, s.Block), s.Key, s.Value, s.Layer.String())
	}))
	return v, err
}

type compareView struct {
	appView
	// With is nil if the app has no other target.
	With *schema.Target `json:"with"`
	// Renders is false if the tip has no config for one of the two.
	Renders bool `json:"renders"`
	// Same counts the keys that have one value in both.
	Same    int           `json:"same"`
	Keys    []difference  `json:"keys"`
	Changes []diff.Change `json:"changes"`
	paging
}

// A difference lacks the side that lacks its key.
type difference struct {
	Block string            `json:"block"`
	File  string            `json:"file,omitempty"`
	Key   string            `json:"key"`
	Here  *renderer.Written `json:"here"`
	There *renderer.Written `json:"there"`
	// OtherSecret means that the two read alike, but hold different secrets.
	OtherSecret bool `json:"other_secret,omitempty"`

	versioned string // of Here
}

func (d difference) readsAlike() bool {
	return d.Here != nil && d.There != nil && d.Here.Value == d.There.Value
}

func (c *console) compare(r *request) (v compareView, err error) {
	if v.appView, err = c.app(r); err != nil || len(v.Cells) < 2 {
		return v, err
	}
	other := v.Cells[(v.index(v.Target.String())+1)%len(v.Cells)].Target
	if name := r.param("with"); name != "" && name != v.Target.String() {
		if other, err = v.find(name); err != nil {
			return v, err
		}
	}
	v.With = &other
	here, hereErr := explain(r.Context(), v.tip, v.App, v.Target)
	there, thereErr := explain(r.Context(), v.tip, v.App, other)
	if err := cmp.Or(hereErr, thereErr); err != nil || here == nil || there == nil {
		return v, err
	}
	all := pair(here, there)
	differing := slices.DeleteFunc(slices.Clone(all), func(d difference) bool { return d.readsAlike() && !d.OtherSecret })
	v.Renders, v.Same = true, len(all)-len(differing)
	v.Keys, v.paging = paginate(r, differing)
	v.Changes, err = diff.Between(v.tip.Result.Apps[v.App], v.Target, other)
	return v, err
}

// pair keeps the written order, with the keys that only there has at the end.
func pair(here, there []setting) (all []difference) {
	index := map[[3]string]int{}
	entry := func(s setting) *difference {
		key := [3]string{s.Block, s.File, s.Key}
		if _, ok := index[key]; !ok {
			index[key], all = len(all), append(all, difference{Block: s.Block, File: s.File, Key: s.Key})
		}
		return &all[index[key]]
	}
	for _, s := range here {
		d := entry(s)
		d.Here, d.versioned = &s.Written, s.versioned
	}
	for _, s := range there {
		d := entry(s)
		d.There = &s.Written
		d.OtherSecret = d.readsAlike() && d.versioned != s.versioned
	}
	return all
}

// A page shows at most this much of one file or diff. The API has all of it.
const maxLines, maxLineBytes = 2000, 2000

// An excerpt is the start of a text, and how many lines were left out.
type excerpt struct {
	Lines []string
	More  int
}

func excerptOf(lines []string) excerpt {
	e := excerpt{More: max(0, len(lines)-maxLines)}
	for _, line := range lines[:len(lines)-e.More] {
		e.Lines = append(e.Lines, clip(line))
	}
	return e
}

func linesOf(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

func clip(line string) string {
	if len(line) > maxLineBytes {
		return strings.ToValidUTF8(line[:maxLineBytes], "") + "…"
	}
	return line
}
