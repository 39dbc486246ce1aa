package ledger

import "github.com/resound/resound/schema"

// SupersededBy is part of the description of a commit that tip has overtaken.
func SupersededBy(tip schema.Commit) string { return "superseded by " + tip.Short() }
