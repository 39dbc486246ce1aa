package parse

import (
	"strings"
)

// comment takes the text after the marker, which may span lines.
func (r *reader) comment(first int, text string) {
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimRight(line, " \t"); line == "" {
			line = " " // not an empty line
		}
		r.comments[first+i] = append(r.comments[first+i], line)
	}
}

// placeComments gives each comment to the outermost value that starts on its
// line, or else to the next one. It returns those that no value follows.
func (r *reader) placeComments(root *Node) []string {
	owners := map[int]*Node{}
	var claim func(*Node)
	claim = func(n *Node) {
		for _, child := range n.Children {
			if owners[child.Line] == nil {
				owners[child.Line] = child
			}
			claim(child)
		}
	}
	claim(root)
	var above []string
	for i, line := range r.lines {
		parts, commented := r.comments[i+1]
		comment := strings.Join(parts, "")
		switch owner := owners[i+1]; {
		case owner != nil:
			owner.Above, owner.Beside, above = append(above, owner.Above...), comment, nil
		case commented:
			above = append(above, comment)
		case strings.TrimSpace(line) != "":
			if len(above) == 1 && above[0] == "" {
				above = nil // the gap was inside a value
			}
		case len(above) == 0 || above[len(above)-1] != "":
			above = append(above, "")
		}
	}
	return above
}
