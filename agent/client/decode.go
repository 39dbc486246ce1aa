package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

func decode[T any](values []byte, over *T) error {
	// encoding/json would fill a default list's elements instead of replacing them.
	_ = json.Unmarshal(emptyLists(values), over) // the next call meets the same faults
	err := json.Unmarshal(values, over)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		kind, _, _ := strings.Cut(mismatch.Value, " ")
		return fmt.Errorf("%s: this %s does not fit a Go %s", mismatch.Field, kind, mismatch.Type)
	}
	return err
}

func emptyLists(value json.RawMessage) json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) != nil || object == nil {
		if value[0] == '[' {
			return json.RawMessage("[]")
		}
		return value
	}
	for key, field := range object {
		object[key] = emptyLists(field)
	}
	value, _ = json.Marshal(object) // it was JSON a moment ago
	return value
}

// A Duration is a [time.Duration] that is written as "1m30s".
type Duration struct{ time.Duration }

// UnmarshalText takes what [time.ParseDuration] does.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(string(text))
	return err
}

// MarshalText undoes UnmarshalText.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }
