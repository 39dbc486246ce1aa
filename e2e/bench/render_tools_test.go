//go:build linux

package bench_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"github.com/resound/resound/e2e/internal/proc"
	"github.com/resound/resound/internal/testkit"
)

// A renderTool is another program that layers YAML. It gets the easier task: a
// base and an overlay for each target with all expressions worked out already,
// and one process for all the apps of a target rather than one for each.
type renderTool struct {
	name string
	// base and overlay take values by app, and return files by path.
	base    func(b *testing.B, apps map[string]configValues) map[string]string
	overlay func(b *testing.B, target string, apps map[string]configValues) map[string]string
	args    func(target string) []string
}

var renderTools = []renderTool{
	{
		name: "helm",
		base: func(b *testing.B, apps map[string]configValues) map[string]string {
			return map[string]string{
				"base/Chart.yaml":          "apiVersion: v2\nname: apps\nversion: 1.0.0\n",
				"base/values.yaml":         yamlText(b, apps),
				"base/templates/apps.yaml": helmTemplate,
			}
		},
		overlay: func(b *testing.B, target string, apps map[string]configValues) map[string]string {
			return map[string]string{target + ".yaml": yamlText(b, apps)}
		},
		args: func(target string) []string { return []string{"template", "base", "--values", target + ".yaml"} },
	},
	{
		name: "kustomize",
		base: func(b *testing.B, apps map[string]configValues) map[string]string {
			return map[string]string{"base/kustomization.yaml": "resources: [apps.yaml]\n", "base/apps.yaml": manifests(b, apps)}
		},
		overlay: func(b *testing.B, target string, apps map[string]configValues) map[string]string {
			return map[string]string{
				target + "/kustomization.yaml": "resources: [../../base]\npatches: [{path: apps.yaml}]\n",
				target + "/apps.yaml":          manifests(b, apps),
			}
		},
		args: func(target string) []string { return []string{"build", target} },
	},
}

const helmTemplate = `{{- range $name, $values := .Values }}
---
apiVersion: example.com/v1
kind: Config
metadata:
  name: {{ $name }}
spec: {{ toYaml $values | nindent 2 }}
{{- end }}
`

// Both tools write only Kubernetes objects.
type manifest struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Name string }
	Spec       configValues
}

func manifests(b *testing.B, apps map[string]configValues) (text string) {
	for _, name := range slices.Sorted(maps.Keys(apps)) {
		m := manifest{APIVersion: "example.com/v1", Kind: "Config", Spec: apps[name]}
		m.Metadata.Name = name
		text += "---\n" + yamlText(b, m)
	}
	return text
}

func yamlText[T manifest | map[string]configValues](b *testing.B, v T) string {
	text, err := yaml.Marshal(v)
	testkit.Must(b, err)
	return string(text)
}

// compare has the tool make a sample of all, which is by env/idc/app.
func (tool renderTool) compare(b *testing.B, work string, ours time.Duration, all map[string]configValues, apps int) {
	if _, err := exec.LookPath(tool.name); err != nil {
		record(row{work: work + ", beside " + tool.name, ours: show(ours), baseline: "not installed"})
		return
	}
	sample := sized(100, 2)
	want := maps.Clone(all)
	maps.DeleteFunc(want, func(place string, _ configValues) bool { return path.Base(place) >= appName(sample) })
	dir, targets := tool.layOut(b, want)

	outputs := make([][]byte, len(targets))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	began := time.Now()
	for i, target := range targets {
		group.Go(func() (err error) {
			cmd := exec.CommandContext(b.Context(), tool.name, tool.args(target)...)
			cmd.Dir, cmd.Env, cmd.Stderr = dir, append(proc.Env(), "HOME="+dir, "XDG_CONFIG_HOME="+dir), os.Stderr
			outputs[i], err = cmd.Output()
			return err
		})
	}
	testkit.Must(b, group.Wait())
	took := time.Since(began)

	sameValues(b, tool.name, manifestValues(b, targets, outputs), want)
	compare(fmt.Sprintf("%s, beside %s (scaled up from %d apps)", work, tool.name, sample), ours, took*time.Duration(apps/sample), 0)
}

func (tool renderTool) layOut(b *testing.B, want map[string]configValues) (dir string, targets []string) {
	const baseTarget = "dev/bj"
	base, overlays := map[string]configValues{}, map[string]map[string]configValues{}
	for place, values := range want {
		target, app := path.Dir(place), path.Base(place)
		if overlays[target] == nil {
			overlays[target] = map[string]configValues{}
		}
		base[app] = want[baseTarget+"/"+app]
		overlays[target][app] = overlayOf(base[app], values)
	}
	files := tool.base(b, base)
	for target, apps := range overlays {
		maps.Copy(files, tool.overlay(b, target, apps))
	}
	return renderFolder(b, files), slices.Sorted(maps.Keys(overlays))
}

// overlayOf returns the keys of values that differ from those of base.
func overlayOf(base, values configValues) configValues {
	overlay := configValues{}
	for key, v := range values {
		switch inner, nested := v.(configValues); {
		case reflect.DeepEqual(v, base[key]):
		case nested:
			overlay[key] = overlayOf(base[key].(configValues), inner)
		default:
			overlay[key] = v
		}
	}
	return overlay
}

func manifestValues(b *testing.B, targets []string, outputs [][]byte) map[string]configValues {
	values := map[string]configValues{}
	for i, target := range targets {
		for documents := yaml.NewDecoder(bytes.NewReader(outputs[i])); ; {
			var m manifest
			err := documents.Decode(&m)
			if errors.Is(err, io.EOF) {
				break
			}
			testkit.Must(b, err)
			values[target+"/"+m.Metadata.Name] = m.Spec
		}
	}
	return values
}
