package client_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"

	"github.com/resound/resound/agent/client"
)

// In these examples apps/shop/app.hcl has:
//
//	remote { values = { log_level = "warn", rate_limit = 2000, timeout = "1.5s" } }
func Example() {
	type Settings struct {
		RateLimit int             `json:"rate_limit"`
		Timeout   client.Duration `json:"timeout"`
		Currency  string          `json:"currency"`
	}
	config, err := client.Open(context.Background(), "shop", client.Options[Settings]{
		Defaults: func() Settings { return Settings{RateLimit: 100, Currency: "EUR"} },
	})
	if err != nil {
		log.Fatal(err)
	}
	defer config.Close()

	now := config.Get()
	fmt.Println(now.RateLimit, now.Timeout, now.Currency)
	// Output: 2000 1.5s EUR
}

// A refusal of the first version fails Open. After that, it leaves the old values in use.
func Example_refusal() {
	type Settings struct {
		RateLimit int `json:"rate_limit"`
	}
	_, err := client.Open(context.Background(), "shop", client.Options[Settings]{
		OnChange: func(_, next *client.Snapshot[Settings]) error {
			if next.Values.RateLimit > 1000 {
				return fmt.Errorf("rate_limit %d is more than the database takes", next.Values.RateLimit)
			}
			return nil
		},
	})
	fmt.Println(err)
	// Output: open the config of shop: version 3f2a9c: rate_limit 2000 is more than the database takes
}

func ExampleConfig_Level() {
	type Settings struct {
		LogLevel slog.Level `json:"log_level"`
	}
	ctx := context.Background()
	config, err := client.Open(ctx, "shop", client.Options[Settings]{})
	if err != nil {
		log.Fatal(err)
	}
	defer config.Close()

	level := config.Level(func(s *Settings) slog.Level { return s.LogLevel })
	logger := slog.New(slog.NewTextHandler(log.Writer(), &slog.HandlerOptions{Level: level}))
	fmt.Println(logger.Enabled(ctx, slog.LevelInfo), logger.Enabled(ctx, slog.LevelWarn))
	// Output: false true
}
