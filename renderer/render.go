package renderer

import (
	"io/fs"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/lang"
	"github.com/resound/resound/renderer/internal/tree"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/format"
)

// Render renders every app for each of its targets. Mistakes in the repository
// are diagnostics; an error means that fsys could not be read, which must never
// pass for a removed app. fsys must be safe for concurrent use.
func Render(fsys fs.FS) (*Result, error) {
	fleet, diagnostics, err := LoadFleet(fsys)
	if err != nil {
		return nil, err
	}
	r := &Result{Fleet: fleet, Apps: map[string]*App{}, Diagnostics: diagnostics}
	if fleet == nil {
		return r, nil
	}
	return r.Update(fsys, nil)
}

// Update returns what Render(fsys) would, given the paths of the files that
// were added, edited or removed since r. It renders only the apps that those
// can reach; any other keeps its *App. It leaves r as it is.
func (r *Result) Update(fsys fs.FS, changed []string) (*Result, error) {
	changes, reader := tree.NewChanges(changed), &tree.Reader{FS: fsys}
	if r.Fleet == nil || changes.Reach(lang.FleetFile) {
		return Render(fsys)
	}
	next := &Result{Fleet: r.Fleet, Apps: map[string]*App{}, catalogue: r.catalogue}
	var resources lang.ResourceChange
	if r.catalogue == nil || changes.Reach(lang.ResourceDir) {
		next.catalogue = r.Fleet.source.LoadCatalogue(reader, r.catalogue, changes)
		resources = next.catalogue.Since(r.catalogue)
	}
	next.Diagnostics = diag.Merge(r.Fleet.warnings, next.catalogue.Diagnostics)

	names, problem := appNames(reader)
	if reader.Err != nil {
		return nil, reader.Err
	}
	if problem != nil {
		// Without the list, every app would look removed.
		next.Diagnostics.Errorf(format.Pos{File: lang.AppDir}, "this %v", problem)
		return &Result{Apps: next.Apps, Diagnostics: diag.Merge(next.Diagnostics)}, nil
	}
	var stale []string
	for _, name := range names {
		if app, ok := r.Apps[name]; ok && !app.reads.Stale(changes, resources) {
			next.Apps[name] = app
		} else {
			stale = append(stale, name)
		}
	}
	if err := next.renderApps(fsys, stale); err != nil {
		return nil, err
	}
	return next, nil
}

// appNames takes an HCL file directly in apps/ for an app in the wrong place.
func appNames(reader *tree.Reader) ([]string, error) {
	entries, err := reader.Entries(lang.AppDir)
	var names []string
	for _, e := range entries {
		if e.IsDir() || strings.HasSuffix(e.Name(), ".hcl") {
			names = append(names, e.Name())
		}
	}
	return names, err
}

func (r *Result) renderApps(fsys fs.FS, names []string) error {
	pass := &lang.Pass{FS: fsys, Fleet: r.Fleet.source, Catalogue: r.catalogue}
	outcomes := make([]lang.App, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		group.Go(func() (err error) {
			outcomes[i], err = pass.RenderApp(name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, outcome := range outcomes {
		if !outcome.Absent {
			r.Apps[names[i]] = r.Fleet.release(names[i], outcome)
		}
	}
	return nil
}

// release decides what may ship. An app moves in all its gated targets or in none.
func (f *Fleet) release(name string, outcome lang.App) *App {
	app := &App{
		Name: name, Policy: outcome.Policy, Bundles: outcome.Bundles, Held: outcome.Failed,
		Diagnostics: outcome.Diagnostics, reads: outcome.Reads,
	}
	if outcome.Broken || slices.ContainsFunc(f.Sites, func(s Site) bool { return s.Gate && outcome.Failed[s.Target] }) {
		app.Bundles = map[schema.Target]schema.Packed{}
		for _, site := range f.Sites {
			app.Held[site.Target] = true
		}
	}
	return app
}
