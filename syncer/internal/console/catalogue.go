package console

import (
	"context"
	"net/http"
	"slices"

	"github.com/resound/resound/renderer"
	"github.com/resound/resound/renderer/diff"
	"github.com/resound/resound/renderer/graph"
	"github.com/resound/resound/schema"
)

// catalogue returns a tip that has one, and the targets that the request chooses.
func (c *console) catalogue(r *request) (tip diff.Side, sel schema.Selector, err error) {
	if tip, err = c.tip(); err != nil {
		return tip, sel, err
	}
	if tip.Result.Fleet == nil {
		return tip, sel, problemf(http.StatusServiceUnavailable, "Commit %s does not render, so it has no resources. The fleet's page shows why.", tip.Commit.Short())
	}
	sel, err = selector(r)
	return tip, sel, err
}

type resourcesView struct {
	Types     []string         `json:"types"`
	Resources []renderer.Usage `json:"resources"`
	paging
}

func (c *console) resources(r *request) (v resourcesView, err error) {
	tip, sel, err := c.catalogue(r)
	if err != nil {
		return v, err
	}
	v.Types = []string{}
	for _, resource := range tip.Result.Resources() {
		v.Types = append(v.Types, resource.Type)
	}
	v.Types = slices.Compact(v.Types)
	v.Resources, v.paging = paginate(r, tip.Result.Usages(renderer.Query{Text: r.param("q"), Type: r.param("type"), Targets: sel}))
	return v, nil
}

// Past these a drawing is a tangle, and takes the browser seconds.
const maxNodes, maxEdges = 150, 400

// A scope is what one graph covers.
type scope struct {
	commit  schema.Commit
	targets schema.Selector
}

type graphView struct {
	// Nodes are all that the edges of every page join, and those without an edge.
	Nodes []graph.Node `json:"nodes"`
	Edges []graph.Edge `json:"edges"`
	paging
	// Drawing is nil if the graph is too large to draw.
	Drawing *graph.Graph `json:"-"`
	Choices []graph.Node `json:"-"`
}

func (c *console) graph(r *request) (v graphView, err error) {
	tip, sel, err := c.catalogue(r)
	if err != nil {
		return v, err
	}
	whole, err := c.graphs.get(r.Context(), scope{tip.Commit, sel}, func(ctx context.Context) (*graph.Graph, error) {
		return graph.Build(ctx, tip.Result, tip.FS, sel)
	})
	if err != nil {
		return v, err
	}
	g := whole
	if focus := r.param("focus"); focus != "" {
		g = around(whole, focus)
	}
	v.Nodes, v.Choices = g.Nodes, whole.Nodes
	if v.Edges, v.paging = paginate(r, g.Edges); len(g.Nodes) <= maxNodes && len(g.Edges) <= maxEdges {
		v.Drawing = g
	}
	return v, nil
}

// around keeps what the named node depends on, and what depends on it.
func around(g *graph.Graph, name string) *graph.Graph {
	near, joined := &graph.Graph{Nodes: []graph.Node{}, Edges: []graph.Edge{}}, map[graph.Node]bool{}
	for _, e := range g.Edges {
		if e.From.Name == name || e.To.Name == name || e.Via == name {
			near.Edges, joined[e.From], joined[e.To] = append(near.Edges, e), true, true
		}
	}
	for _, n := range g.Nodes {
		if joined[n] || n.Name == name {
			near.Nodes = append(near.Nodes, n)
		}
	}
	return near
}
