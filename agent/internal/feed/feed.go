// Package feed is the seam between the SDK and the places that config comes
// from. It is internal so that it can change.
package feed

import (
	"context"
	"log/slog"
	"reflect"

	"github.com/resound/resound/agent/local"
	"github.com/resound/resound/schema/api"
)

// A Request names an app, and the type that its values are decoded into.
type Request struct {
	App  string
	Type reflect.Type
}

// A Conn does what [local.Conn] does. Await returns before Watch is called.
type Conn interface {
	Await(ctx context.Context, skipFiles bool, log *slog.Logger) (*api.AppConfig, error)
	Watch(ctx context.Context, role local.Role, latest chan *api.AppConfig, log *slog.Logger)
	Report(ctx context.Context, role local.Role, version string, restart uint64, problem error)
	Close()
}
