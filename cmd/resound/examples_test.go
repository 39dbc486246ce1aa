package main

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/resound/resound/cmd/internal/agentcmd"
	"github.com/resound/resound/cmd/internal/cli"
	"github.com/resound/resound/cmd/internal/kubecmd"
)

var programs = map[string]func() *cobra.Command{"resound": root, "resound-agent": agentcmd.Root, "resound-kube": kubecmd.Root}

// fresh returns a program with all the commands that Main gives it, and no flag set.
func fresh(name string) *cobra.Command {
	cmd := programs[name]()
	cmd.SetArgs([]string{"help"})
	cmd.SetOut(io.Discard)
	cli.Main(cmd)
	return cmd
}

// An invocation starts a line or follows an operator, and ends at the next one.
var invocation = regexp.MustCompile(`(?:^|[|&(])\s*(resound(?:-agent|-kube)?\s[^|&<>)]*)`)

// parse returns the command that a line would run, or why it would be wrong use.
func parse(line string, flagsFromFile bool) (*cobra.Command, error) {
	words, err := shellquote.Split(line)
	if err != nil {
		return nil, err
	}
	cmd, args, err := fresh(words[0]).Find(words[1:])
	if err = cmp.Or(err, cmd.ParseFlags(args)); err != nil {
		return nil, err
	}
	if args = cmd.Flags().Args(); cmd.HasSubCommands() && len(args) > 0 {
		return nil, fmt.Errorf("unknown command %q", args[0])
	}
	if !flagsFromFile {
		err = cmd.ValidateRequiredFlags()
	}
	return cmd, cmp.Or(err, cmd.ValidateArgs(args), cmd.ValidateFlagGroups())
}

func checkExamples(t *testing.T, cmd *cobra.Command) {
	shown := false
	for line := range strings.Lines(strings.ReplaceAll(cmd.Example, "\\\n", "")) {
		for _, match := range invocation.FindAllStringSubmatch(line, -1) {
			if runs, err := parse(match[1], strings.Contains(line, ". /etc/resound/agent.env")); err != nil {
				t.Errorf("%s: %v", strings.TrimSpace(match[1]), err)
			} else if strings.HasPrefix(runs.CommandPath()+" ", cmd.CommandPath()+" ") {
				shown = true
			}
		}
	}
	if !shown {
		t.Errorf("%s has no example that runs it", cmd.CommandPath())
	}
	for _, sub := range cmd.Commands() {
		if sub.Name() != "help" {
			checkExamples(t, sub)
		}
	}
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	for name := range programs {
		checkExamples(t, fresh(name))
	}
}

func TestWrongExamplesDoNotParse(t *testing.T) {
	for _, line := range []string{
		"resound chekc", "resound secret sett x", "resound check --yaml", "resound check orders", "resound render",
		"resound wait HEAD --timeout soon", "resound status --watch --json", "resound-agent wait", "resound-kube completion csh",
	} {
		if _, err := parse(line, false); err == nil {
			t.Errorf("%s parses", line)
		}
	}
}
