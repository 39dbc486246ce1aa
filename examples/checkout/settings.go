package main

import (
	"fmt"
	"log/slog"
)

// settings is the app's remote block.
type settings struct {
	LogLevel slog.Level `json:"log_level"`
	NewCart  bool       `json:"new_cart"`
	// RateLimit is in requests a second, on each host.
	RateLimit int `json:"rate_limit"`
	// Migration holds the shares of customers whose carts are in the new database.
	Migration struct {
		ReadNew  float64 `json:"read_new"`
		WriteNew float64 `json:"write_new"`
	} `json:"migration"`
}

func defaults() settings { return settings{LogLevel: slog.LevelInfo, RateLimit: 100} }

// check refuses what would hurt. The error is what the commit's author reads.
func (s *settings) check() error {
	switch m := s.Migration; {
	case s.RateLimit < 1:
		return fmt.Errorf("rate_limit %d would turn every customer away", s.RateLimit)
	case m.ReadNew > m.WriteNew:
		return fmt.Errorf("read_new %g is above write_new %g", m.ReadNew, m.WriteNew)
	}
	return nil
}
