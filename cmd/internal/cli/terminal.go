package cli

import (
	"io"
	"os"

	"golang.org/x/term"
)

// Terminal returns the descriptor of out if that is a terminal that obeys ANSI
// sequences, and otherwise -1.
func Terminal(out io.Writer) int {
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" && enableANSI(f) {
		return int(f.Fd())
	}
	return -1
}
