package client

import (
	"reflect"

	"github.com/resound/resound/agent/internal/feed"
	"github.com/resound/resound/agent/local"
)

// A Source is a place other than the agent that config comes from. Only this
// module's packages can make one.
type Source interface {
	Dial(feed.Request) (feed.Conn, error)
}

func (o Options[T]) dial(app string) (feed.Conn, error) {
	if o.Source != nil {
		return o.Source.Dial(feed.Request{App: app, Type: reflect.TypeFor[T]()})
	}
	return local.Dial(app, o.address())
}
