package lang

import (
	"strconv"

	"github.com/resound/resound/renderer/internal/diag"
	"github.com/resound/resound/renderer/internal/eval"
	"github.com/resound/resound/renderer/internal/tree"
	"github.com/resound/resound/schema/format"
)

// repositoryFormat covers every file but the secrets, which carry their own.
const repositoryFormat = 1

// CheckFormat is for a caller that has no need of a sound resound.hcl. It reports
// only a format that this build does not read.
func CheckFormat(r *tree.Reader) (report diag.List) {
	raw, _ := r.File(FleetFile) // a missing file names no format
	if d := parseHCL(r, FleetFile, raw, new(diag.List), &eval.Notes{}); d != nil {
		d.report = &report
		d.hasFormat("repository", repositoryFormat)
	}
	return report
}

// hasFormat reports whether this build reads the file, which has format 1 if it
// names none. Nothing else is to be said about a newer one: what looks like a
// mistake in it may be right.
func (d *document) hasFormat(what string, current int) bool {
	v := d.constant(d.body, "format", format.Number)
	if v == nil {
		return true
	}
	switch n, err := strconv.Atoi(v.Scalar); {
	case err != nil || n < 1:
		d.report.Errorf(v.Pos, "there is no format %s; write format = %d", v.Scalar, current)
	case n > current:
		d.report.Errorf(v.Pos, "this %s has format %d, and this build reads %d; upgrade resound", what, n, current)
	default:
		return true
	}
	return false
}
