package kube

import (
	"testing"

	"github.com/resound/resound/schema"
)

func TestAMirrorTakesNoStackThatHasMissedAPin(t *testing.T) {
	w := &worker{stack: schema.Stack{Serial: 5, Lineage: schema.Lineage{PinSerial: 5, Pinned: true}}}
	if w.take(schema.Stack{Serial: 6}) {
		t.Error("it left the pin for a stack that never saw it")
	}
	if !w.take(schema.Stack{Serial: 7, Lineage: schema.Lineage{PinSerial: 7}}) {
		t.Error("it did not follow the unpin")
	}
}
