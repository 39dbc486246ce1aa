package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/resound/resound/agent/internal/hook"
	"github.com/resound/resound/agent/internal/install"
	"github.com/resound/resound/agent/internal/serve"
	"github.com/resound/resound/agent/internal/upstream"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/sealed"
	"github.com/resound/resound/schema/store"
)

var (
	errNoStack  = errors.New("the host has found no release of this app")
	errNoBundle = errors.New("the bundle is not in the host's cache, in etcd or at a proxy")
	errNoSource = errors.New("the bundle is not in the host's cache, and neither etcd nor a proxy answers")
)

// A bundle is held in memory for as long as it is wanted, running or previous.
type bundle struct {
	// encoded is the sealed form, and the only one that reaches the state folder.
	encoded []byte
	source  serve.Source

	// The rest is set by open. Of the decoded bundle, spec keeps what the host must allow.
	spec    schema.Bundle
	secret  bool
	content *sealed.Opened
	set     install.Set
	config  serve.Config
}

// get returns r's bundle opened, or else why not.
func (w *worker) get(ctx context.Context, r schema.Release) (*bundle, *outcome) {
	b, err := w.load(ctx, r.Digest)
	if err != nil {
		return nil, &outcome{release: r, level: schema.Unavailable, err: err}
	}
	if err := w.open(b, r); err != nil {
		return nil, failure(r, schema.StageOpen, err)
	}
	return b, nil
}

// load looks in memory, then on disk, then in etcd, then at the proxies.
func (w *worker) load(ctx context.Context, d schema.Digest) (b *bundle, err error) {
	if b := w.bundles[d]; b != nil {
		return b, nil
	}
	if encoded, ok := w.disk.Bundle(d); ok {
		b = &bundle{encoded: encoded, source: serve.Disk}
	} else if b, err = w.fetch(ctx, d); err != nil {
		return nil, err
	}
	w.bundles[d] = b
	return b, nil
}

func (w *worker) fetch(ctx context.Context, d schema.Digest) (*bundle, error) {
	if w.link == unheard && w.heard.IsZero() {
		return nil, errNoSource // etcd gets its chance first
	}
	missing := false
	// Waiting for an etcd that is away would only hold up repairs.
	if w.link == behind || w.link == current {
		encoded, err := w.store.AnyCopy(ctx, w.Target, w.app, d)
		if err == nil {
			return &bundle{encoded: encoded, source: serve.Etcd}, nil
		}
		if missing = errors.Is(err, store.ErrNotFound); !missing && ctx.Err() == nil {
			w.warn("cannot fetch a bundle", err)
			w.refetch = true
		}
	}
	encoded, err := w.proxies.Bundle(ctx, w.app, d)
	switch {
	case err == nil:
		return &bundle{encoded: encoded, source: serve.Proxy}, nil
	case missing || errors.Is(err, upstream.ErrNotFound):
		return nil, errNoBundle
	}
	w.refetch = w.refetch || w.link == unheard
	return nil, errNoSource
}

// open works out every file of b in memory.
func (w *worker) open(b *bundle, r schema.Release) error {
	if b.content != nil {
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
	b.content, b.secret = content, len(decoded.Secrets) > 0
	if r := decoded.Reload; r != nil && r.Unit != "" {
		r.Unit = hook.UnitName(r.Unit)
	}
	b.spec = schema.Bundle{EnvVars: decoded.EnvVars, Check: decoded.Check, Reload: decoded.Reload, Confirm: decoded.Confirm}
	if w.StandIn {
		b.spec = schema.Bundle{Confirm: &schema.Confirm{By: decoded.Needs()}}
	}
	b.set = install.Set{Version: r.Version, Apart: b.spec.Check != nil} // a check may write
	b.config = serve.Config{
		Version: r.Version, Files: map[string][]byte{}, EnvVars: content.EnvVars, Args: content.Args,
		Remote: bytes.TrimSpace(content.Remote), Reload: b.spec.Reload, Secret: b.secret,
	}
	if !w.Confined {
		b.config.Owner = decoded.Owner
	}
	for i, f := range content.Files {
		file := install.File{Name: f.Name, Content: f.Content, Mode: f.Mode}
		if !w.Confined {
			file.Path, file.Owner, file.Group = f.Path, f.Owner, f.Group
		}
		if b.set.Files = append(b.set.Files, file); i < len(decoded.Files) {
			b.config.Files[f.Name] = f.Content
		}
	}
	return nil
}

// forgetAllBut saves the state, and drops the other bundles.
func (w *worker) forgetAllBut(keep ...schema.Digest) {
	maps.DeleteFunc(w.bundles, func(d schema.Digest, _ *bundle) bool { return !slices.Contains(keep, d) })
	w.warn("cannot save the state", w.save())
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

// commit saves what must be known after a power cut: that the files are about
// to change. To lose any other news only repeats a hook or a probe.
func (w *worker) commit() error {
	if err := w.save(); err != nil {
		return err
	}
	return w.disk.Flush()
}

// note saves the record alone.
func (w *worker) note() { w.warn("cannot save the state", w.disk.PutRecord(w.record)) }
