package kube

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/resound/resound/agent/internal/kubeapi"
	"github.com/resound/resound/schema/api"
)

const remoteKey = ".remote.json"

func (c *conn) layers() (all []*kubeapi.Object) {
	for _, g := range c.groups {
		all = append(all, g.layers...)
	}
	return all
}

// mark is that of the first ConfigMap that resound-kube wrote, if there is one.
func (c *conn) mark(name string) string {
	for _, o := range c.layers() {
		if o.Annotations[kubeapi.MarkStrategy] != "" {
			return o.Annotations[name]
		}
	}
	return ""
}

func (c *conn) mirrorRolls() bool {
	return c.mark(kubeapi.MarkRolled) == "true" && Strategy(c.mark(kubeapi.MarkStrategy)) != Refresh
}

// compose returns nil if the content is what the SDK was given last.
func (c *conn) compose() (*api.AppConfig, error) {
	next := &api.AppConfig{Files: map[string][]byte{}, Source: "kubernetes", Reload: c.reload()}
	values, local := map[string]any{}, sha256.New()
	for _, o := range c.layers() {
		documents, err := c.documents(o)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.Name, err)
		}
		for _, d := range documents {
			if object, ok := fit(d, c.Type).(map[string]any); ok {
				merge(values, object)
			}
		}
		for _, key := range slices.Sorted(maps.Keys(o.Data)) {
			if key != remoteKey && !c.isCopy(o, key) {
				fmt.Fprintf(local, "%q %d %s", key, len(o.Data[key]), o.Data[key])
			}
			if key != remoteKey && key != ".env_vars" && key != ".args" {
				next.Files[key] = o.Data[key]
			}
		}
	}
	encoded, err := json.Marshal(values)
	if err != nil {
		return nil, fmt.Errorf("the values do not fit JSON: %w", err)
	}
	// Local never leaves the process, so it may be a hash of secrets.
	next.Values, next.Local = string(encoded), fmt.Sprintf("%x", local.Sum(nil))
	if c.mark(kubeapi.MarkRolled) != "true" {
		next.Restart, _ = strconv.ParseUint(c.mark(kubeapi.MarkRestart), 10, 64) // 0 without a mirror
	}
	same := c.last != nil && c.last.GetValues() == next.GetValues() && maps.EqualFunc(c.last.GetFiles(), next.GetFiles(), bytes.Equal)
	if same && c.last.GetLocal() == next.GetLocal() && c.last.GetRestart() == next.GetRestart() {
		return nil, nil
	}
	if next.Version = c.last.GetVersion(); !same {
		next.Version = c.version()
	}
	return next, nil
}

// isCopy finds the key that resound-kube adds for Spring. It comes and goes with
// other keys, and the remote block's must not cause a restart.
func (c *conn) isCopy(o *kubeapi.Object, key string) bool {
	return slices.ContainsFunc([]string{o.Name, c.App}, func(name string) bool {
		suffix, named := strings.CutPrefix(key, name)
		original, found := o.Data["application"+suffix]
		return named && found && name != "application" && bytes.Equal(original, o.Data[key])
	})
}

// version is the release's, or else made of Kubernetes' own. The SDK takes equal
// versions for equal content, so a name that comes again gets a number.
func (c *conn) version() string {
	var stored []string
	for _, o := range c.layers() {
		stored = append(stored, cmp.Or(o.ResourceVersion, "mounted"))
	}
	name := cmp.Or(c.mark(kubeapi.MarkVersion), strings.Join(stored, "."))
	if c.issued[name]++; c.issued[name] > 1 {
		return fmt.Sprintf("%s+%d", name, c.issued[name]-1)
	}
	return name
}

func (c *conn) reload() *api.AppReload {
	strategy := cmp.Or(c.Strategy, Strategy(c.mark(kubeapi.MarkStrategy)), Refresh)
	if strategy == Refresh {
		return nil
	}
	marked, _ := time.ParseDuration(c.mark(kubeapi.MarkJitter)) // 0 without a mirror
	return &api.AppReload{
		Strategy: string(strategy), Jitter: durationpb.New(cmp.Or(c.Jitter, max(marked, 0), 2*time.Second)),
		// Both of these end the process without the app's help.
		Hook: strategy == Shutdown || c.mirrorRolls(),
	}
}
