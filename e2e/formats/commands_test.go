package formats_test

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/resound/resound/e2e/internal/usage"
)

var release = flag.Bool("release", false, "once they pass, take today's commands and API as the released ones")

const releasedCommands = "testdata/released/commands.txt"

// words lists a command and its flags. A flag that takes a value ends in "=".
func words(command string, flags usage.Flags) string {
	line := command + ":"
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		if line += " " + name; flags[name] {
			line += "="
		}
	}
	return line + "\n"
}

func lost(released string, today usage.Commands) (all []string) {
	for line := range strings.Lines(released) {
		command, flags, _ := strings.Cut(line, ":")
		have := strings.Fields(words("", today[command]))
		for _, flag := range strings.Fields(flags) {
			if !slices.Contains(have, flag) {
				all = append(all, command+" "+flag)
			}
		}
	}
	return all
}

func TestReleasedCommandsAndFlagsStillExist(t *testing.T) {
	t.Parallel()
	released, today := readFile(t, releasedCommands), usage.Load(t)
	if gone := lost(released, today); len(gone) > 0 {
		t.Fatalf("scripts and units may use %q", gone)
	}
	if *release {
		released = ""
		for _, command := range slices.Sorted(maps.Keys(today)) {
			released += words(command, today[command])
		}
		writeFile(t, releasedCommands, released)
	}

	delete(today["resound wait"], "--timeout")
	today["resound-agent"]["--observe"] = true
	delete(today, "resound secret keygen")
	gone := lost(released, today)
	for _, want := range []string{"resound wait --timeout=", "resound-agent --observe", "resound secret keygen --out="} {
		if !slices.Contains(gone, want) {
			t.Errorf("the check missed the loss of %s", want)
		}
	}
}
