//go:build !windows

package main

import (
	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/devcmd"
	"github.com/resound/resound/cmd/internal/servecmd"
)

func servers() []*cobra.Command { return append(servecmd.Commands(), devcmd.Command()) }
