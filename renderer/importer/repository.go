package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/syntax"
	"github.com/resound/resound/schema"
)

// A repository is what is there before the import.
type repository struct {
	fsys     fs.FS
	app, dir string
	fleet    *renderer.Fleet
	// envs are the fleet's, and appEnvs those in which the app runs.
	envs, appEnvs []string
	// appFile is the content of app.hcl, if that exists.
	appFile []byte
	exists  bool
	// taken are the names of the files that the app has.
	taken map[string]bool
}

func openRepository(ctx context.Context, fsys fs.FS, app string) (*repository, error) {
	if err := schema.CheckName("app", app); err != nil {
		return nil, err
	}
	fleet, diagnostics, err := renderer.LoadFleet(fsys)
	if err != nil {
		return nil, err
	} else if fleet == nil {
		return nil, mendFirst(diagnostics)
	}
	r := &repository{fsys: fsys, app: app, dir: "apps/" + app, fleet: fleet, taken: map[string]bool{}}
	for _, site := range fleet.Sites {
		r.envs = append(r.envs, site.Target.Env)
	}
	r.envs = slices.Compact(r.envs)
	if r.appFile, err = fs.ReadFile(fsys, r.appPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	r.exists = err == nil
	return r, r.survey(ctx)
}

func (r *repository) appPath() string { return r.dir + "/app.hcl" }

func mendFirst(diagnostics renderer.Diagnostics) error {
	return fmt.Errorf("mend this first: %v", diagnostics.Errors()[0])
}

// survey renders the app as it is, so that any later mistake is the import's.
func (r *repository) survey(ctx context.Context) error {
	bundles, mistakes, err := r.render(ctx, []Write{{Path: r.appPath(), Data: r.appFile}})
	switch {
	case err != nil:
		return err
	case len(mistakes) > 0:
		return mendFirst(mistakes)
	case len(bundles) == 0:
		return fmt.Errorf("app %s has no target, so nothing could be checked; give it one first", r.app)
	}
	for _, b := range bundles {
		r.appEnvs = append(r.appEnvs, b.Target.Env)
		for _, f := range b.Files {
			r.taken[f.Name] = true
		}
	}
	r.appEnvs = slices.Compact(r.appEnvs)
	body, _ := syntax.Parse(r.appPath(), r.appFile, nil, new(diag.List)) // it has just rendered
	for _, b := range body.Blocks {
		if b.Type == "file" {
			r.taken[b.Labels[0]] = true
		}
	}
	return nil
}

// render returns the app's bundles, sorted by target, as they would be after
// the writes; or else the errors.
func (r *repository) render(ctx context.Context, writes []Write) ([]schema.Bundle, renderer.Diagnostics, error) {
	result, err := renderer.Render(ctx, newOverlay(r.fsys, writes))
	if err != nil {
		return nil, nil, err
	}
	app, ok := result.Apps[r.app]
	if !ok {
		return nil, result.Diagnostics.Errors(), nil
	}
	var bundles []schema.Bundle
	for _, site := range r.fleet.Sites {
		if packed, ok := app.Bundles[site.Target]; ok {
			b, err := schema.Unpack(packed.Bytes, packed.Digest)
			if err != nil {
				return nil, nil, err
			}
			bundles = append(bundles, b)
		}
	}
	return bundles, app.Diagnostics.Errors(), nil
}

// extend adds text after the last byte of app.hcl, and so disturbs nothing in it.
func (r *repository) extend(text string) Write {
	switch old := bytes.ReplaceAll(r.appFile, []byte("\r"), nil); {
	case len(old) == 0 || bytes.HasSuffix(old, []byte("\n\n")):
	case bytes.HasSuffix(old, []byte("\n")):
		text = "\n" + text
	default:
		text = "\n\n" + text
	}
	if bytes.Contains(r.appFile, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return Write{Path: r.appPath(), Data: slices.Concat(r.appFile, []byte(text)), Extends: r.exists}
}

// copyName keeps a copy from being taken for app.hcl, or from steering git.
func copyName(name string) string {
	if strings.EqualFold(name, "app.hcl") || strings.Contains("/"+name, "/.git") {
		return name + ".source"
	}
	return name
}

// addCopy needs no write for a file that is already in place.
func (r *repository) addCopy(writes []Write, f *file) ([]Write, error) {
	path := r.dir + "/" + copyName(f.Name)
	switch old, err := fs.ReadFile(r.fsys, path); {
	case errors.Is(err, fs.ErrNotExist):
		return append(writes, Write{Path: path, Data: f.Data}), nil
	case err != nil:
		return nil, err
	case !bytes.Equal(old, f.Data):
		return nil, fmt.Errorf("%s exists with other content; move it away first", path)
	}
	return writes, nil
}
