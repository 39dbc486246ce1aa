package eval

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// Every function here is pure: no clock, no randomness, no file.
var library = map[string]function.Function{
	"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc, "max": stdlib.MaxFunc,
	"min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc, "signum": stdlib.SignumFunc,

	"chomp": stdlib.ChompFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc,
	"indent": stdlib.IndentFunc, "join": stdlib.JoinFunc, "lower": stdlib.LowerFunc, "regex": stdlib.RegexFunc,
	"regexall": stdlib.RegexAllFunc, "regexreplace": stdlib.RegexReplaceFunc, "replace": stdlib.ReplaceFunc,
	"split": stdlib.SplitFunc, "strlen": stdlib.StrlenFunc, "substr": stdlib.SubstrFunc, "title": stdlib.TitleFunc,
	"trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc,
	"trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc,
	"startswith": stringTest(strings.HasPrefix), "endswith": stringTest(strings.HasSuffix),
	"strcontains": stringTest(strings.Contains), "sha256": sha256Func,

	"chunklist": stdlib.ChunklistFunc, "coalesce": stdlib.CoalesceFunc, "coalescelist": stdlib.CoalesceListFunc,
	"compact": stdlib.CompactFunc,
	"element": stdlib.ElementFunc, "flatten": stdlib.FlattenFunc,
	"reverse": stdlib.ReverseListFunc, "slice": stdlib.SliceFunc, "sort": stdlib.SortFunc, "zipmap": stdlib.ZipmapFunc,

	"tobool": stdlib.MakeToFunc(cty.Bool),
}

func stringTest(test func(s, part string) bool) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Type: cty.String}, {Type: cty.String}},
		Type:   function.StaticReturnType(cty.Bool),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			return cty.BoolVal(test(args[0].AsString(), args[1].AsString())), nil
		},
	})
}

var sha256Func = function.New(&function.Spec{
	Params: []function.Parameter{{Type: cty.String}},
	Type:   function.StaticReturnType(cty.String),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		sum := sha256.Sum256([]byte(args[0].AsString()))
		return cty.StringVal(hex.EncodeToString(sum[:])), nil
	},
})

// sameTypeFunc returns its argument, which has been made a list of one type.
var sameTypeFunc = function.New(&function.Spec{
	Params: []function.Parameter{{Type: cty.List(cty.DynamicPseudoType)}},
	Type:   func(args []cty.Value) (cty.Type, error) { return args[0].Type(), nil },
	Impl:   func(args []cty.Value, _ cty.Type) (cty.Value, error) { return args[0], nil },
})

func libraryFunction(name string) (builtin, bool) {
	f, ok := library[name]
	if !ok {
		return builtin{}, false
	}
	b := builtin{len(f.Params()), len(f.Params()), func(c call) *Value { return c.viaCty(f) }}
	if f.VarParam() != nil {
		b.most = many
	}
	return b, true
}

func (c call) viaCty(f function.Function) *Value {
	params, printed := f.Params(), c.printedArguments()
	args := make([]cty.Value, len(c.args))
	for i, arg := range c.args {
		param := f.VarParam()
		if i < len(params) {
			param = &params[i]
		}
		var ok bool
		if args[i], ok = c.ctyArgument(c.asWritten(arg, param.Type, printed[i]), param.Type); !ok {
			return Failed
		}
	}
	if !c.Spend(stepsPerCtyCall, c.at) || !c.affordLibrary() {
		return Failed
	}
	result, err := f.Call(args)
	if errors.As(err, new(function.PanicError)) {
		// Its text is a stack trace.
		return c.Fail(c.at, "%s has no result for these arguments", c.name)
	} else if err != nil {
		return c.Fail(c.at, "%s: %v", c.name, err)
	}
	return c.fromCty(result, c.at)
}
