package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/resound/resound/agent/internal/kubeapi"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/sealed"
)

const manager = "resound-kube"

var errNoBundle = errors.New("the bundle is neither in etcd nor at a proxy")

// A release is a bundle opened, and laid out as objects.
type release struct {
	schema.Bundle
	of                schema.Release
	configMap, secret object
}

// stamps reports whether the workloads' templates must bear a mark of the release.
func (rel *release) stamps() bool {
	return rel.Rolls() || rel.of.Restart > 0 && len(rel.Kubernetes.Workloads) > 0
}

// ceiling is the most that the cluster can show: only a rolled workload proves
// that pods have read the objects, and no app reports from there. A restart from
// before a rollback says nothing of the pods since.
func (rel *release) ceiling() schema.Level {
	if rel.Rolls() || rel.stamps() && rel.of.Restart >= rel.of.Assigned {
		return schema.Reloaded
	}
	return schema.Written
}

// open makes r the worker's release.
func (w *worker) open(ctx context.Context, r schema.Release) error {
	if w.release != nil && w.release.of == r {
		return nil
	}
	encoded, err := w.fetch(ctx, r.Digest)
	if err != nil {
		return err
	}
	b, err := schema.Unpack(encoded, r.Digest)
	if err != nil {
		return refusal{err}
	}
	if b.App != w.app || b.Target != w.cfg.Target || !b.Mirrored() {
		return refusal{fmt.Errorf("the bundle is not one to mirror for %s in %s", w.app, w.cfg.Target)}
	}
	opened, err := w.keys.Materialize(b, sealed.Host{Name: w.cfg.Host, Vars: w.cfg.Vars})
	if err != nil {
		return refusal{err}
	}
	rel := layOut(b, r, opened)
	if err := cmp.Or(rel.configMap.checkSize(), rel.secret.checkSize()); err != nil {
		return refusal{err}
	}
	w.release, w.rolling = rel, time.Time{}
	return nil
}

func (w *worker) fetch(ctx context.Context, d schema.Digest) ([]byte, error) {
	if w.watching.Load() {
		if encoded, err := w.store.AnyCopy(ctx, w.cfg.Target, w.app, d); err == nil {
			return encoded, nil
		}
	}
	encoded, err := w.proxies.Bundle(ctx, w.app, d)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoBundle, err)
	}
	return encoded, nil
}

func layOut(b schema.Bundle, r schema.Release, opened *sealed.Opened) *release {
	rel := &release{Bundle: b, of: r, configMap: newObject("ConfigMap", b, r), secret: newObject("Secret", b, r)}
	content := map[string][]byte{}
	for _, f := range opened.Files {
		content[f.Name] = f.Content
	}
	for _, k := range b.MirrorKeys() {
		if k.Secret {
			rel.secret.Data[k.Key] = content[k.File]
		} else {
			rel.configMap.Data[k.Key] = content[k.File]
		}
	}

	marks := rel.configMap.Annotations
	marks[kubeapi.MarkSecret] = strconv.FormatBool(len(rel.secret.Data) > 0)
	marks[kubeapi.MarkRolled] = strconv.FormatBool(len(b.Kubernetes.Workloads) > 0)
	marks[kubeapi.MarkRestart] = fmt.Sprint(r.Restart)
	marks[kubeapi.MarkStrategy], marks[kubeapi.MarkJitter] = string(schema.Refresh), "0s"
	if b.Reload != nil {
		marks[kubeapi.MarkStrategy], marks[kubeapi.MarkJitter] = string(b.Reload.Strategy), b.Reload.Jitter.String()
	}
	return rel
}

func newObject(kind string, b schema.Bundle, r schema.Release) object {
	o := object{kind: kind, resource: kubeapi.ConfigMaps}
	o.Namespace, o.Name, o.Data = b.Kubernetes.Namespace, b.Kubernetes.Name, map[string][]byte{}
	watcher, apps := "spring.cloud.kubernetes.config", "spring.cloud.kubernetes.configmap.apps"
	if kind == "Secret" {
		o.resource, watcher, apps = kubeapi.Secrets, "spring.cloud.kubernetes.secret", "spring.cloud.kubernetes.secret.apps"
	}
	// Spring must not refresh pods that are about to be replaced.
	refresh := strconv.FormatBool(!b.Rolls())
	o.Labels = map[string]string{
		"app.kubernetes.io/managed-by": manager, watcher: refresh, "spring.cloud.kubernetes.config.informer.enabled": refresh,
	}
	o.Annotations = map[string]string{
		kubeapi.MarkFormat: strconv.Itoa(kubeapi.Format), kubeapi.MarkApp: b.App, kubeapi.MarkTarget: b.Target.String(),
		kubeapi.MarkVersion: string(r.Version), apps: o.Name,
	}
	return o
}
