package eval

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/resound/resound/schema/format"
)

// A call is a function with its arguments evaluated.
type call struct {
	*Scope
	name string
	args []*Value
	at   format.Pos
}

func (c call) argument() string { return "an argument of " + c.name }

// A builtin takes from least to most arguments.
type builtin struct {
	least, most int
	run         func(call) *Value
}

const many = 1 << 30

// absentFunctions are those that people bring from Terraform.
var absentFunctions = map[string]string{
	"file":         `to ship a file as it is, write source = "NAME" in a file block`,
	"templatefile": `write template = "NAME" in a file block; it sees the app's locals`,
	"yamldecode":   `"resound import" turns a file into values`,
	"jsondecode":   `"resound import" turns a file into values`,
	"toset":        "a loop takes a list as it is, and distinct drops repeats",
}

func (c *Compiler) call(e *hclsyntax.FunctionCallExpr, at format.Pos) node {
	name, args, expand := e.Name, c.compileAll(e.Args), e.ExpandFinal
	if name == "try" || name == "can" {
		return c.attempt(name, args, expand, at)
	}
	f, ok := builtins[name]
	if !ok {
		f, ok = libraryFunction(name)
	}
	if instead, absent := absentFunctions[name]; absent {
		return c.fault(at, "there is no function %s; %s", name, instead)
	} else if !ok {
		known := slices.AppendSeq(slices.AppendSeq([]string{"try", "can"}, maps.Keys(builtins)), maps.Keys(library))
		return c.fault(at, "unknown function %q; %s", name, c.folding.Suggest(name, known, at))
	}
	return node{needs: needsOf(args...), run: func(s *Scope) *Value {
		values, ok := evalAll(s, args, at)
		if ok && expand {
			last := values[len(values)-1]
			ok = s.Is(last, format.List, "the argument before ...", at) && s.Spend(len(last.Items), at)
			values = append(values[:len(values)-1], last.Items...)
		}
		switch {
		case !ok || slices.Contains(values, Failed):
			return Failed
		case len(values) < f.least:
			return s.Abort(at, "%s has too few arguments; it needs %d", name, f.least)
		case len(values) > f.most:
			return s.Abort(at, "%s has too many arguments; it takes %d", name, f.most)
		}
		return f.run(call{s, name, values, at})
	}}
}

// attempt compiles try and can, which look at whether an argument fails.
func (c *Compiler) attempt(name string, args []node, expand bool, at format.Pos) node {
	if len(args) == 0 || expand || name == "can" && len(args) > 1 {
		return c.fault(at, "write can(EXPRESSION) or try(EXPRESSION, FALLBACK)")
	}
	return node{needs: needsOf(args...), run: func(s *Scope) *Value {
		before := len(s.soft)
		v := Failed
		for i := range args {
			s.soft = s.soft[:before]
			if v = args[i].eval(s); len(s.soft) == before {
				break
			}
		}
		if name == "try" || v == Failed && len(s.soft) == before {
			return v
		}
		worked := len(s.soft) == before
		s.soft = s.soft[:before]
		return boolValue(worked, at)
	}}
}
