package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/resound/resound/agent/internal/kubeapi"
	"github.com/resound/resound/schema"
)

// roll stamps each workload's pod template, and returns the first that has yet to
// finish. A template that bears the stamps is left alone, so nothing rolls twice.
func (w *worker) roll(ctx context.Context, rel *release) (waiting string, err error) {
	ctx, cancel := context.WithTimeout(ctx, kubeapi.Timeout)
	defer cancel()
	for _, name := range rel.Kubernetes.Workloads {
		u, err := w.stamp(ctx, rel, name)
		if err != nil {
			return "", judge("roll "+name, err)
		}
		done, err := rolledOut(u)
		if err != nil {
			return "", refusal{fmt.Errorf("%s %w", name, err)}
		}
		if !done && waiting == "" {
			waiting = name
		}
	}
	return waiting, nil
}

func (w *worker) stamp(ctx context.Context, rel *release, workload string) (*unstructured.Unstructured, error) {
	kind, name, _ := strings.Cut(workload, "/")
	api := w.cluster.Resource(runtimeschema.GroupVersionResource{Group: "apps", Version: "v1", Resource: kind + "s"}).Namespace(rel.Kubernetes.Namespace)
	u, err := api.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	path := []string{"spec", "template", "metadata", "annotations"}
	have, _, _ := unstructured.NestedStringMap(u.Object, path...) // the server has checked its type
	stamps := missingStamps(rel, have)
	if len(stamps) == 0 {
		return u, nil
	}
	patch := map[string]any{}
	_ = unstructured.SetNestedStringMap(patch, stamps, path...) // nothing is in its way
	encoded, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	w.log.Info("rolling", "workload", workload)
	// Not an apply, which would create a workload that has just been deleted.
	return api.Patch(ctx, name, types.MergePatchType, encoded, metav1.PatchOptions{FieldManager: manager})
}

// missingStamps names the app in each key, since a workload may take several.
func missingStamps(rel *release, have map[string]string) map[string]string {
	app, stamps := strings.TrimRight(rel.App, "._-"), map[string]string{}
	if key, version := "config.resound/"+app, string(rel.Installed()); rel.Rolls() && have[key] != version {
		stamps[key] = version
	}
	key := "restart.resound/" + app
	if last, _ := strconv.ParseUint(have[key], 10, 64); rel.of.Restart > schema.Serial(last) {
		stamps[key] = fmt.Sprint(rel.of.Restart)
	}
	return stamps
}
