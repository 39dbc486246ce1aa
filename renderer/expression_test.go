package renderer_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func TestExpressions(t *testing.T) {
	for _, c := range [][2]string{
		{`{ z = 1, a = { y = null, b = [] }, "x.y" = {}, (env) = true }`, `{"z":1,"a":{"y":null,"b":[]},"x.y":{},"prod":true}`},
		{`[2.0, 2, 0.1, 1.10, -3.50, 25000000, 1e6, 1.5e3, 1e-3]`, `[2.0,2,0.1,1.10,-3.50,25000000,1000000,1500.0,0.001]`},
		{`[9007199254740995, 123456789012345678901234567890]`, `[9007199254740995,123456789012345678901234567890]`},
		{`"-Xmx${25000000} ${1.10} $${HOME}"`, `"-Xmx25000000 1.10 ${HOME}"`},
		{`[0.1 + 0.2, 2.0 * 2, 6 / 2, 7 / 2, 1 / 3, -7 % 3, "2" + 1]`, `[0.3,4.0,3,3.5,0.3333333333333333,-1,3]`},
		{`[2 == 2.0, { a = [1] } != { a = [1] }, 1 < 2 && !false, false && 1 / 0 > 1, null == null, "1" == 1]`, `[true,false,true,false,true,false]`},
		{`[true ? 1 : "x", env != "dev" ? { b = 2.0, a = 1 } : 1 / 0]`, `[1,{"b":2.0,"a":1}]`},
		{`{ for k, v in { z = 1.0, a = 2, m = 3 } : "${k}-${idc}" => v if v < 3 }`, `{"z-bj":1.0,"a-bj":2}`},
		{`[for i, x in ["a", "b"] : [for y in [1, 2] : "${i}${x}${y}${[for x in [7] : x][0]}"]]`, `[["0a17","0a27"],["1b17","1b27"]]`},
		{`{ for x in ["b1", "a1", "b2"] : substr(x, 0, 1) => x... }`, `{"b":["b1","b2"],"a":["a1"]}`},
		{`[{ a = [{ b = 1 }] }, { a = [{ b = 2 }] }][*].a[*].b`, `[[1],[2]]`},
		{`{ prod = [5, 6], staging = [7, 8] }[env][1]`, `6`},
		{`"%{for x in [1, 2]}${x}%{if x < 2},%{endif}%{endfor} ${app}"`, `"1,2 a"`},
		{`[host.name, "id-${host.var.rack}", urlencode("a b/${host.name}"), base64encode("hi")]`, `["<name>","id-<var.rack>","a%20b%2F%3Cname%3E","aGk="]`},
		{`[max(2147483647), max(2147483648), abs(-2147483648), ceil(-0.5), 9223372036854775807 + 1, 9223372036854775808 - 1, 1.5 + 1.5]`,
			`[2147483647,2147483648,2147483648,0,9223372036854775808,9223372036854775807,3.0]`},
		{`[pow(2, 63), pow(0.1, 3), pow(2, -2), pow(2.0, 3), pow(-3, 3), pow(9, 0.5), pow(0, 2)]`, `[9223372036854775808,0.001,0.25,8.0,-27,3,0]`},
		{`[format("-Xmx%v v%s %d %.2f %#v", 25000000, 1.10, 2.0, 1.5, 7), formatlist("%v", [25000000]), join(",", [1.10, 2.0]), replace(1.10, ".", "_")]`,
			`["-Xmx25000000 v1.10 2 1.50 7",["25000000"],"1.10,2.0","1_10"]`},
		{`format("100%% %[2]v %[1]d %[1]s", 3, 1e21)`, `"100% 1000000000000000000000 3 3"`},
		{`merge({ z = 1.0, a = 1 }, null, { a = 2, b = 3 })`, `{"z":1.0,"a":2,"b":3}`},
		{`deepmerge({ z = { b = 1.0, l = [1] }, x = 1 }, null, { z = { a = 2, l = append([2]) }, x = unset })`, `{"z":{"b":1.0,"l":[1,2],"a":2}}`},
		{`[keys({ z = 1, a = 2 }), concat([1.0], [2]), lookup({}, "k", 5), length("上海"), max([1, 3]...)]`, `[["z","a"],[1.0,2],5,2,3]`},
		{`[contains([null], null), contains([1], null), regexall("^a|b*", "abba"), regexreplace("é a", "\\b|$", "-")]`, `[true,false,["a","bb",""],"é -a-"]`},
		{`[try({ a = 1 }.b, [][0], 9), can({}.x), can(1)]`, `[9,false,true]`},
		{`[format("%s:%04d", upper(env), 7), join("-", [1, "b"]), floor(2.5), tonumber("1.50"), yamlencode({ on = 1 })]`, `["PROD:0007","1-b",2,1.50,"\"on\": 1\n"]`},
		{"[\"e\u0301 \u00e9\\n\u212b\", \"e\\u0301\", { \"e\u0301\" = 1 }[\"e\u0301\"]]", "[\"e\u0301 \u00e9\\n\u212b\",\"e\u0301\",1]"},
		{"<<-EOT \t\n  a \n  EOT ", `"a \n"`},
		{"<<-EOT\n    e\u0301 \\d\n      \u212b\n    EOT", "\"e\u0301 \\\\d\\n  \u212b\\n\""},
	} {
		t.Run(c[0], func(t *testing.T) {
			var got bytes.Buffer
			if err := json.Compact(&got, []byte(content(t, render(t, withValue(c[0])), prodBJ))); err != nil || got.String() != c[1] {
				t.Errorf("got  %s (%v)\nwant %s", &got, err, c[1])
			}
		})
	}
}

func TestAWrongExpressionGivesOneMessage(t *testing.T) {
	const secretMisuse = "a secret is known only on the host"
	for _, c := range [][2]string{
		{`{ timeout = 5, "timeout" = 50 }`, `:2:27: the key "timeout" is already set at apps/a/app.hcl:2:14`},
		{`upper(1 / 0)`, `:2:18: division by zero`},
		{"[1,\u00a02]", `It is U+00A0.`},
		{`5 % 0`, `division by zero`},
		{`1e100000`, `more than 400 digits`},
		{`0640`, `drop the leading zero, or write "0640"`},
		{`"${PORT:8080}"`, `$${`},
		{`"${env.HOME}"`, `write "$${"`},
		{`"%{User-Agent}i"`, `write "%%{"`},
		{`"\d+"`, `For a backslash, write \\.`},
		{`{ timeout = 3s }`, `in quotes`},
		{`10.0.0.1`, `in quotes`},
		{`"${local.typo}"`, `locals { typo = ... }`},
		{`env + "-db"`, `join text inside quotes`},
		{`file("a")`, `source = "NAME"`},
		{`pow(10, 400)`, `more than 400 digits`},
		{`pow(0, -1)`, `more than 400 digits`},
		{`"${db.host}"`, `write "$${"`},
		{`true ? 1 : evn`, `did you mean env?`},
		{`uper("a")`, `did you mean "upper"?`},
		{`upper()`, `too few arguments`},
		{`{ port = 1 }.prot`, `did you mean "port"?`},
		{`{ a.b = 1 }`, `write "a.b"`},
		{`"a${null}"`, `not null`},
		{`[unset]`, `unset can only be the value of a key`},
		{`[for x in [1, 2, 3] : x.y]`, `must be an object or a list`},
		{`{ for x in [1, 1] : x => x }`, `gives the key "1" twice`},
		{`host.nmae`, `write host.name`},
		{`upper(host.name)`, `a host value is known only on the host`},
		{`tonumber(secret("s"))`, secretMisuse},
		{`secret("s") == "guess"`, secretMisuse},
		{`secret("s") ? 1 : 2`, secretMisuse},
		{`{ (secret("s")) = 1 }`, secretMisuse},
		{`jsonencode({ a = [urlencode(secret("s"))] })`, secretMisuse},
		{`try(length(secret("s")), 0)`, secretMisuse},
		{`secret("../s")`, `cannot name a secret`},
	} {
		got := messages(render(t, withValue(c[0])))
		if strings.Count(got, "\n") != 1 || !strings.HasPrefix(got, "apps/a/app.hcl:2:") || !strings.Contains(got, c[1]) {
			t.Errorf("%s gives\n%swant one line with %s", c[0], got, c[1])
		}
	}
}
