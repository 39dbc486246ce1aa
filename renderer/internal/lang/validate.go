package lang

import (
	"github.com/resound/resound/renderer/internal/eval"
	"github.com/resound/resound/schema/format"
)

func (b blockRun) checkSchema(*eval.Value) {}

func (b blockRun) checkText(format.Text, format.Format, string, format.Pos) {}
