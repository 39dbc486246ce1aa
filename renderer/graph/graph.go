// Package graph says which apps depend on which resources, apps and addresses.
package graph

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/renderer/internal/address"
	"github.com/resound/resound/schema"
)

// A Kind is the type of a node: "app", "resource" or "address".
type Kind string

// An address is one that an app writes out and no resource holds.
const (
	appNode      Kind = "app"
	resourceNode Kind = "resource"
	addressNode  Kind = "address"
)

// A Node is an app, a resource as TYPE.NAME, or a host with its port.
type Node struct {
	Kind Kind   `json:"kind"`
	Name string `json:"name"`
}

func (n Node) compare(m Node) int {
	return cmp.Or(cmp.Compare(n.Kind, m.Kind), cmp.Compare(n.Name, m.Name))
}

// An Edge says that an app depends on a node.
type Edge struct {
	From Node `json:"from"`
	To   Node `json:"to"`
	// Via is the resource by which it depends on another app.
	Via string `json:"via,omitempty"`
	// Literal means that the app writes an address out, and does not refer to a resource.
	Literal bool            `json:"literal,omitempty"`
	Targets []schema.Target `json:"targets"`
}

// A Graph has its nodes and edges sorted.
type Graph struct {
	Nodes []Node `json:"nodes"`
	Edges []Edge `json:"edges"`
}

type link struct {
	from, to Node
	via      string
	literal  bool
}

type builder struct {
	links map[link][]schema.Target
	// providers are apps, by resource.
	providers map[string]string
	holders   map[place][]holder
}

type place struct {
	host   string
	target schema.Target
}

type holder struct {
	address.Address
	resource string
}

// Build returns the graph of the targets that sel matches. fsys must be the
// tree that r came from. An app with an error shows only the resources that it
// got as far as reading.
func Build(ctx context.Context, r *renderer.Result, fsys fs.FS, sel schema.Selector) (*Graph, error) {
	b := builder{map[link][]schema.Target{}, map[string]string{}, map[place][]holder{}}
	nodes := map[Node]bool{}
	for _, u := range r.Usages(renderer.Query{Targets: sel}) {
		nodes[Node{resourceNode, u.ID()}] = true
		b.addResource(u)
	}
	var mu sync.Mutex // guards b
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for name, app := range r.Apps {
		for t := range app.Held {
			nodes[Node{appNode, name}] = nodes[Node{appNode, name}] || sel.Matches(t)
		}
		for t := range app.Bundles {
			if !sel.Matches(t) {
				continue
			}
			nodes[Node{appNode, name}] = true
			group.Go(func() error {
				settings, _, err := r.Explain(ctx, fsys, name, t)
				mu.Lock()
				defer mu.Unlock()
				for _, s := range settings {
					b.addAddresses(app, t, s)
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	maps.DeleteFunc(nodes, func(_ Node, shown bool) bool { return !shown })
	return b.graph(nodes), nil
}

func (b *builder) addResource(u renderer.Usage) {
	b.providers[u.ID()] = u.ProvidedBy
	for t, held := range u.Addresses {
		for _, text := range held {
			a := address.Parse(text)
			b.holders[place{a.Host, t}] = append(b.holders[place{a.Host, t}], holder{a, u.ID()})
		}
	}
	for app, targets := range u.Apps {
		b.depend(app, u.ID(), false, targets...)
	}
}

func (b *builder) depend(app, resource string, literal bool, targets ...schema.Target) {
	l := link{from: Node{appNode, app}, to: Node{resourceNode, resource}, literal: literal}
	b.links[l] = append(b.links[l], targets...)
	if provider := b.providers[resource]; provider != "" && provider != app {
		l.to, l.via = Node{appNode, provider}, resource
		b.links[l] = append(b.links[l], targets...)
	}
}

func (b *builder) addAddresses(app *renderer.App, t schema.Target, s renderer.Setting) {
	if s.Layer.Kind == renderer.FromResource {
		return
	}
	text := s.Value
	if s.Key != "" {
		text = escapedSpace.Replace(text)
	}
	for _, a := range address.Find(maskedValue.ReplaceAllString(text, "*")) {
		// A resource's host with another port is still that resource.
		holders := slices.DeleteFunc(slices.Clone(b.holders[place{a.Host, t}]), func(h holder) bool {
			return !h.Same(a) && !slices.Contains(s.Through, renderer.Origin{Kind: renderer.FromResource, Name: h.resource})
		})
		switch {
		case slices.ContainsFunc(holders, func(h holder) bool { return slices.Contains(app.Uses.Resources[h.resource], t) }):
		case len(holders) > 0:
			b.depend(app.Name, holders[0].resource, true, t)
		case a.Certain() && !isLink(s, a):
			l := link{from: Node{appNode, app.Name}, to: Node{addressNode, a.String()}, literal: true}
			b.links[l] = append(b.links[l], t)
		}
	}
}

var (
	escapedSpace = strings.NewReplacer(`\n`, " ", `\t`, " ", `\r`, " ")
	maskedValue  = regexp.MustCompile(`<(sealed |host\.)[^<>]*>`)
)

// isLink takes a web address without a port, in a file given as text, for an
// XML namespace or a pointer to a manual. It takes NAME:NUMBER there for a pair.
func isLink(s renderer.Setting, a address.Address) bool {
	return s.Key == "" && (a.Port == "" && strings.HasPrefix(a.Scheme, "http") || a.Scheme == "" && !strings.Contains(a.Host, "."))
}

func (b *builder) graph(nodes map[Node]bool) *Graph {
	g := &Graph{Edges: []Edge{}}
	for l, targets := range b.links {
		nodes[l.from], nodes[l.to] = true, true
		slices.SortFunc(targets, schema.Target.Compare)
		g.Edges = append(g.Edges, Edge{l.from, l.to, l.via, l.literal, slices.Compact(targets)})
	}
	slices.SortFunc(g.Edges, func(a, b Edge) int {
		return cmp.Or(a.From.compare(b.From), a.To.compare(b.To), cmp.Compare(a.Label(), b.Label()))
	})
	g.Nodes = append([]Node{}, slices.SortedFunc(maps.Keys(nodes), Node.compare)...)
	return g
}
