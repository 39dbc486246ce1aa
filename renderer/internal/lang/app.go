package lang

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/eval"
	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/renderer/internal/tree"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

const (
	// AppDir holds a folder for each app.
	AppDir  = "apps"
	appFile = "app.hcl"
)

// A Pass is what the apps of one tree share. It is safe for concurrent use.
type Pass struct {
	FS        fs.FS
	Fleet     *Fleet
	Catalogue *Catalogue
	Vault     Vault
}

// An App is the outcome for one entry of apps/.
type App struct {
	// Absent means that the entry is no app, such as an empty folder.
	Absent bool
	Policy schema.Policy
	// Bundles are those of the targets that had no error.
	Bundles map[schema.Target]schema.Packed
	// Failed are the targets that had one.
	Failed map[schema.Target]bool
	// Broken means an error outside any target.
	Broken      bool
	Diagnostics diag.List
	Reads       Reads
}

// Reads are all that an app's outcome depends on, apart from the fleet.
type Reads struct {
	paths     []string
	resources resourceUse
}

// Stale reports whether rendering again could give another outcome.
func (r Reads) Stale(files tree.Changes, resources ResourceChange) bool {
	return files.Reach(r.paths...) || resources.reaches(r.resources)
}

// An appRun is one app while it renders, on one goroutine.
type appRun struct {
	*Pass
	name, dir string
	reader    *tree.Reader
	resources resourceReader
	// report takes the mistakes outside any target.
	report diag.List
	inputs map[input]*eval.Expr
}

var appShape = syntax.Shape{Name: appFile, Attrs: []string{"targets", "rollout"}, Blocks: map[string][]string{"file": {"NAME"}}}

// RenderApp renders apps/name for each of its targets. It fails only if the
// tree cannot be read.
func (p *Pass) RenderApp(name string) (App, error) {
	a := &appRun{
		Pass: p, name: name, dir: AppDir + "/" + name, reader: &tree.Reader{FS: p.FS},
		resources: resourceReader{Catalogue: p.Catalogue}, inputs: map[input]*eval.Expr{},
	}
	app := App{Policy: p.Fleet.DefaultPolicy(), Bundles: map[schema.Target]schema.Packed{}, Failed: map[schema.Target]bool{}}
	d := a.load()
	if app.Absent = d == nil && len(a.report) == 0; d != nil {
		a.render(d, &app)
	}
	app.Broken = len(a.report.Errors()) > 0
	app.Diagnostics = diag.Merge(app.Diagnostics, a.report)
	slices.Sort(a.reader.Paths)
	app.Reads = Reads{slices.Clone(slices.Compact(a.reader.Paths)), a.resources.used}
	return app, a.reader.Err
}

func (a *appRun) load() *document {
	at := format.Pos{File: a.dir + "/" + appFile}
	raw, err := a.reader.File(at.File)
	if errors.Is(err, tree.ErrMissing) {
		a.explainMissing(at)
		return nil
	} else if err != nil {
		a.report.Errorf(at, "this %v", err)
		return nil
	}
	if err := schema.CheckName("app", a.name); err != nil {
		a.report.Errorf(at, "rename the folder: %v", err)
	}
	return parse(at.File, raw, &a.report)
}

// explainMissing keeps a slip in a name from passing for a removed app.
func (a *appRun) explainMissing(at format.Pos) {
	files, err := a.reader.Files(a.dir)
	if err != nil {
		a.report.Errorf(format.Pos{File: a.dir}, "an app is a folder; move this to %s/%s", strings.TrimSuffix(a.dir, ".hcl"), appFile)
	}
	for _, file := range files {
		if _, near := diag.Nearest(path.Base(file), []string{appFile}); near || strings.HasSuffix(file, ".hcl") {
			a.report.Errorf(at, "this file does not exist; did you mean %s to be it?", file)
			return
		}
	}
	if len(files) > 0 {
		a.report.Errorf(at, "this file does not exist; add it, or remove the whole folder to retire the app")
	}
}

func (a *appRun) render(d *document, app *App) {
	app.Policy = a.Fleet.policy(d)
	files := a.fileBlocks(d, appShape.Check(d.body, &a.report))
	targets := a.targets(d)
	var mistakes diag.List
	for _, t := range targets {
		s := &eval.Scope{Target: t, App: a.name, Resources: &a.resources}
		bundle := schema.Bundle{App: a.name, Target: t, Files: a.files(s, files)}
		bundle.Secrets = a.secrets(s, bundle.Files)
		found := s.Drain()
		if len(found.Errors()) == 0 {
			app.Bundles[t] = a.pack(bundle, &found)
		}
		if len(found.Errors()) > 0 {
			delete(app.Bundles, t)
			app.Failed[t] = true
		}
		mistakes = append(mistakes, diag.In(t, found)...)
	}
	app.Diagnostics = everywhere(everywhere(diag.Merge(mistakes), len(a.Fleet.Sites), ""), len(targets), a.dir+"/")
}

func (a *appRun) targets(d *document) []schema.Target {
	selectors := []schema.Selector{{}}
	if has(d.body, "targets") {
		selectors = nil
		for _, w := range d.words(d.body, "targets") {
			if sel, ok := a.Fleet.selector(w, &a.report); ok {
				selectors = append(selectors, sel)
			}
		}
	}
	var targets []schema.Target
	for _, site := range a.Fleet.Sites {
		if slices.ContainsFunc(selectors, func(sel schema.Selector) bool { return sel.Matches(site.Target) }) {
			targets = append(targets, site.Target)
		}
	}
	return targets
}

func (a *appRun) pack(b schema.Bundle, report *diag.List) (packed schema.Packed) {
	at := format.Pos{File: a.dir + "/" + appFile, Line: 1, Column: 1}
	if len(a.report.Errors()) > 0 {
		return packed // nothing of a broken app ships
	}
	if err := b.Validate(); err != nil {
		report.Errorf(at, "%v; rename one", err)
	} else if packed = b.Pack(); len(packed.Bytes) > schema.MaxBundleBytes {
		report.Errorf(at, bundleTooLarge, maxContentBytes>>20)
	}
	return packed
}

// everywhere stops naming the targets of each diagnostic that showed in all n
// of them, in the files under dir.
func everywhere(l diag.List, n int, dir string) diag.List {
	for i, d := range l {
		if len(d.Targets) == n && strings.HasPrefix(d.File, dir) {
			l[i].Targets = nil
		}
	}
	return l
}
