package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/resound/resound/agent/internal/install"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/sealed"
	"github.com/resound/resound/schema/store"
)

var (
	errNoStack  = errors.New("the host has found no release of this app")
	errNoBundle = errors.New("the bundle is neither in the host's cache nor in etcd")
	errNoEtcd   = errors.New("the bundle is not in the host's cache, and etcd does not answer")
)

// A bundle is held in memory for as long as it is wanted or running.
type bundle struct {
	// encoded is the sealed form, and the only one that reaches the state folder.
	encoded []byte
	opened  *install.Set
}

// load looks in memory, then on disk, then in etcd.
func (w *worker) load(ctx context.Context, d schema.Digest) (*bundle, error) {
	if b := w.bundles[d]; b != nil {
		return b, nil
	}
	encoded, ok := w.disk.Bundle(d)
	if !ok {
		var err error
		if encoded, err = w.fetch(ctx, d); err != nil {
			return nil, err
		}
	}
	w.bundles[d] = &bundle{encoded: encoded}
	return w.bundles[d], nil
}

func (w *worker) fetch(ctx context.Context, d schema.Digest) ([]byte, error) {
	// Waiting for an etcd that is away would only hold up repairs.
	if w.link == unheard || w.link == down {
		return nil, errNoEtcd
	}
	encoded, err := w.store.Bundle(ctx, w.Target, w.app, d)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, errNoBundle
	case err != nil && ctx.Err() != nil:
		return nil, errNoEtcd
	}
	if w.warn("cannot fetch a bundle", err); err != nil {
		w.refetch = true
		return nil, errNoEtcd
	}
	return encoded, nil
}

// open works out every file of b in memory.
func (w *worker) open(b *bundle, r schema.Release) error {
	if b.opened != nil {
		return nil
	}
	decoded, err := schema.Unpack(b.encoded, r.Digest)
	if err != nil {
		return err
	}
	if decoded.App != w.app || decoded.Target != w.Target {
		return fmt.Errorf("the bundle is for %s in %s", decoded.App, decoded.Target)
	}
	content, err := w.keys.Materialize(decoded, sealed.Host{Name: w.Host, Vars: w.Vars})
	if err != nil {
		return err
	}
	b.opened = &install.Set{Version: r.Version}
	for _, f := range content.Files {
		file := install.File{Name: f.Name, Content: f.Content, Mode: f.Mode}
		if !w.Confined {
			file.Path, file.Owner, file.Group = f.Path, f.Owner, f.Group
		}
		b.opened.Files = append(b.opened.Files, file)
	}
	return nil
}

func (w *worker) forgetAllBut(keep ...schema.Digest) {
	maps.DeleteFunc(w.bundles, func(d schema.Digest, _ *bundle) bool { return !slices.Contains(keep, d) })
	w.warn("cannot trim the cache", w.disk.KeepOnly(keep))
}

// save writes whatever the disk cache lacks, which also mends a damaged one.
func (w *worker) save() error {
	for d, b := range w.bundles {
		if err := w.disk.PutBundle(d, b.encoded); err != nil {
			return err
		}
	}
	return w.disk.PutRecord(w.record)
}
