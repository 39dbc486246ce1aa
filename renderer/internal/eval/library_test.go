package eval

import (
	"fmt"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

var samples = []string{
	`null`, `true`, `0`, `2`, `2.0`, `-1.50`, `100`, `0.1`, `1e30`, `0.1234567890123456789012`, `"2"`, `"\u00e9"`, `"e\u0301"`, `"<\n\u0301&\u2028\",>"`,
	`[]`, `{}`, `[2, 2.0, 0.1, 0.10]`, `[2, "2", 1.50, true]`, `["b", "a", "b"]`, `[null, "a", null]`, `[[1], [1, 2], [1.0]]`,
	`{ b = 1.0, a = [null] }`, `{ a = [null], b = 1 }`, `[{ a = 1 }, { a = 1.0 }, { a = 2 }]`, `[{ a = 1 }, { b = 1 }, { a = "1" }]`, `[1, []]`,
}

// What is done without the library, for speed, gives what HCL's evaluator would.
func TestShortCutsAgreeWithTheLibrary(t *testing.T) {
	var exprs []string
	for _, a := range samples {
		exprs = append(exprs, "jsonencode("+a+")", "distinct("+a+")", "reverse(["+a+"])", "chunklist("+a+", 2)")
		for _, b := range samples {
			exprs = append(exprs, a+" == "+b)
			if b != "null" { // for which the library has no answer
				exprs = append(exprs, fmt.Sprintf("contains(%s, %s)", a, b))
			}
		}
	}
	bounds := []string{"0", "1", "-1", "3", "-7", "2.5", `"4"`, "1024", "1025"}
	for _, a := range bounds {
		exprs = append(exprs, "range("+a+")")
		for _, b := range bounds[:7] {
			exprs = append(exprs, fmt.Sprintf("range(%s, %s)", b, a), fmt.Sprintf("range(1, %s, %s)", b, a))
		}
	}
	library := &hcl.EvalContext{Functions: map[string]function.Function{
		"jsonencode": stdlib.JSONEncodeFunc, "distinct": stdlib.DistinctFunc, "reverse": stdlib.ReverseListFunc,
		"chunklist": stdlib.ChunklistFunc, "contains": stdlib.ContainsFunc, "range": stdlib.RangeFunc,
	}}
	for _, src := range exprs {
		e, _ := hclsyntax.ParseExpression([]byte(src), "f", hcl.InitialPos)
		s := &Scope{}
		v := s.Eval(NewCompiler([]byte(src), nil, &Notes{}).Compile(e))
		got, _ := s.canonical(nil, v, "", v.Pos)
		var want []byte
		if result, mistakes := e.Value(library); !mistakes.HasErrors() && result.IsWhollyKnown() {
			want, _ = ctyjson.SimpleJSONValue{Value: result}.MarshalJSON()
		}
		if string(got) != string(want) {
			t.Errorf("%s gives %.200s, want %.200s; %v", src, got, want, s.Drain())
		}
	}
}
