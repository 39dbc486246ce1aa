// Command checkout is a small shop service that takes its settings live from
// Resound. Its config is examples/config/apps/checkout.
package main

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/resound/resound/agent/client"
)

// env is set by the linker, from the app's build block.
var env = "dev"

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "`address` to serve on")
	region := flag.String("region", "local", "`name` of the data centre")
	flag.Parse()
	if err := run(*listen, *region); err != nil {
		slog.Error("checkout failed", "error", err)
		os.Exit(1)
	}
}

func run(listen, region string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var limiter limiter
	config, err := client.Open(ctx, "checkout", client.Options[settings]{
		Defaults: defaults,
		OnChange: func(_, next *client.Snapshot[settings]) error {
			if err := next.Values.check(); err != nil {
				return err
			}
			limiter.Store(rate.NewLimiter(rate.Limit(next.Values.RateLimit), next.Values.RateLimit))
			return nil
		},
	})
	if err != nil {
		return err
	}
	defer config.Close()

	level := config.Level(func(s *settings) slog.Level { return s.LogLevel })
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})).With("env", env, "region", region)
	shop := &shop{config: config, limiter: &limiter, log: log}
	server := &http.Server{Addr: listen, Handler: shop.routes(), ReadHeaderTimeout: 5 * time.Second}

	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	log.Info("serving", "address", listen, "version", config.Snapshot().Version)
	select {
	case err = <-failed:
		return err
	case <-config.Restart():
		err = errors.New("stopping, to be started again on the new config")
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	return errors.Join(err, server.Shutdown(draining))
}
