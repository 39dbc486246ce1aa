package kube

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// A workload is what a Deployment, a StatefulSet or a DaemonSet says of its rollout.
type workload struct {
	Kind     string
	Metadata struct{ Generation int64 }
	Spec     struct{ Replicas int }
	Status   struct {
		ObservedGeneration int64
		Conditions         []condition

		Replicas, UpdatedReplicas, AvailableReplicas int

		DesiredNumberScheduled, UpdatedNumberScheduled, NumberAvailable int
	}
}

type condition struct{ Type, Reason string }

var errStuck = errors.New("has passed its progress deadline")

// rolledOut reports whether every pod comes from the present template, and is
// available. So a paused, partitioned or OnDelete workload waits for its operator.
func rolledOut(u *unstructured.Unstructured) (bool, error) {
	var w workload
	encoded, err := u.MarshalJSON()
	if err := cmp.Or(err, json.Unmarshal(encoded, &w)); err != nil {
		return false, err
	}
	switch s := w.Status; {
	case s.ObservedGeneration < w.Metadata.Generation:
		return false, nil // the status is about an earlier template
	case slices.Contains(s.Conditions, condition{"Progressing", "ProgressDeadlineExceeded"}):
		return false, errStuck
	case w.Kind == "DaemonSet":
		return min(s.UpdatedNumberScheduled, s.NumberAvailable) >= s.DesiredNumberScheduled, nil
	default:
		return s.UpdatedReplicas >= max(w.Spec.Replicas, s.Replicas) && s.AvailableReplicas >= s.UpdatedReplicas, nil
	}
}
