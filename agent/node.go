package agent

import (
	"context"
	"fmt"
	"net"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/resound/resound/agent/internal/node"
	"github.com/resound/resound/agent/internal/podauth"
	"github.com/resound/resound/schema"
	"github.com/resound/resound/schema/statedir"
)

// Kubernetes says how a node agent reaches its cluster's API server.
type Kubernetes struct {
	// URL is https. CAFile is the cluster's, and TokenFile the agent's own.
	URL, CAFile, TokenFile string
	// Audience is what a pod's token must be made out to.
	Audience string
}

// runNode serves the pods of the node that Host names, and installs nothing.
func (h *host) runNode(ctx context.Context) error {
	k := h.Kubernetes
	kube := &podauth.Client{URL: k.URL, Node: h.Host, Audience: k.Audience, TokenFile: k.TokenFile}
	if err := kube.Trust(k.CAFile); err != nil {
		return fmt.Errorf("--kube-ca: %w", err)
	}
	unlock, err := statedir.Open(h.State)
	if err != nil {
		return err
	}
	defer unlock()
	if err := h.openAudit(); err != nil {
		return err
	}
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", h.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	pods := node.Start(ctx, node.Config{
		Target: h.Target, State: h.State, Vars: h.Vars, Keys: h.keys, Store: h.store, Proxies: h.proxies, Kube: kube,
		Watch: h.stacks, Poll: h.Poll, LeaveOnExit: h.LeaveOnExit, Log: h.Log,
	})
	h.hub.Pods = pods
	h.Log.Info("node agent started", "target", h.Target, "node", h.Host)
	defer h.Log.Info("agent stopped")
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return h.hub.Serve(ctx, h.Routes, l) })
	pods.Run(ctx)
	return g.Wait()
}

func (h *host) stacks(ctx context.Context, app string, visit func(*schema.Stack)) {
	fromEtcd, fromProxy := make(chan sighting, 1), make(chan schema.Stack, 1)
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { h.watch(ctx, app, fromEtcd, fromProxy) })
	for {
		select {
		case s := <-fromEtcd:
			visit(s.stack)
		case s := <-fromProxy:
			visit(&s)
		case <-ctx.Done():
			return
		}
	}
}
