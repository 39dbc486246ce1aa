package renderer_test

import (
	"fmt"
	"strings"
	"testing"
)

const jsonSchema = "apps/a/s.json"

func withSchema(values string) string {
	return "file \"f.yaml\" {\n  schema = \"s.json\"\n  values = " + values + "\n}"
}

func TestASchemaErrorIsAtTheValue(t *testing.T) {
	const s = "\ufeff" + `{"required": ["port"], "additionalProperties": false, "properties": {"port": {"$ref": "defs/port.json"}, "db": {"properties": {"pool": {"maximum": 10}}}}}`
	for values, want := range map[string]string{
		"{ port = 1 }\n  when \"prod/bj\" { values = { port = \"80\" } }": `app.hcl:4:38: file "f.yaml": key "port" does not fit s.json: got string, want integer (in prod/bj)`,
		"{ port = 1,\n prot = 2 }":                                        `app.hcl:4:9: file "f.yaml": key "prot"`,
		"{ port = 1, db = resource.mysql.main }":                          `resources/m.hcl:3:35: file "f.yaml": key "db.pool"`,
		"{}":                                                              "missing property 'port'",
		"{ port = host.var.port }":                                        "got string, want integer",
		"{ port = nope }":                                                 "unknown variable",
	} {
		wantError(t, want, appA, withSchema(values), jsonSchema, s, "apps/a/defs/port.json", `{"type": "integer"}`, "resources/m.hcl", mysql)
	}
	wantError(t, `apps/a/f.yaml:2:1: file "f.yaml": key "port"`, appA, "file \"f.yaml\" {\nschema = \"s.json\"\nsource = \"f.yaml\"\n}",
		"apps/a/f.yaml", "# c\nport: x\n", jsonSchema, s, "apps/a/defs/port.json", `{"type": "integer"}`)
}

func TestASchemaDoesNotJudgeAPlaceholder(t *testing.T) {
	for _, s := range []string{
		`{"properties": {"s": {"minLength": 99, "pattern": "^x", "enum": ["x"]}, "n": {"type": "integer", "minimum": 5}}}`,
		`{"properties": {"s": {"anyOf": [{"type": "null"}, {"const": "x"}]}, "l": {"uniqueItems": true}}}`,
		`{"properties": {"s": {"not": {"maxLength": 3}}, "l": {"contains": {"const": "x"}}}}`,
		`{"if": {"properties": {"s": {"const": "x"}}}, "else": {"required": ["other"]}}`,
	} {
		const values = `{ s = host.name, n = tonumber(host.var.n), l = [host.var.a, host.var.b] }`
		if got := messages(render(t, repo(appA, withSchema(values), jsonSchema, s))); got != "" {
			t.Errorf("%s gives\n%s", s, got)
		}
		if messages(render(t, repo(appA, withSchema(`{ s = "", n = 1, l = ["", ""] }`), jsonSchema, s))) == "" {
			t.Errorf("%s refuses nothing", s)
		}
	}
}

func TestASchemaStaysInItsFolderAndBudget(t *testing.T) {
	var doubling strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, `"d%d": {"allOf": [{"$ref": "#/$defs/d%d"}, {"$ref": "#/$defs/d%[2]d"}]},`, i, i+1)
	}
	for s, want := range map[string]string{
		`{"$ref": "https://schemas.example/s.json"}`: "nothing is fetched",
		`{"$ref": "../b/s.json"}`:                    "is outside apps/a",
		`{"$ref": "file:///bases/b/s.json"}`:         "is outside apps/a",
		`{"$ref": "t.json"}`:                         "apps/a/t.json does not exist",
		`{"type": "text"}`:                           "is not a JSON Schema",
		`{"type":`:                                   "apps/a/s.json: line 1",
		`{"$defs": {` + doubling.String() + `"d60": {}}, "$ref": "#/$defs/d0"}`: "steps to evaluate",
	} {
		wantError(t, want, appA, "targets = [\"staging\"]\n"+withSchema("{}"), jsonSchema, s, "apps/b/s.json", "{}", "apps/b/app.hcl", "", "bases/b/s.json", "{}")
	}
}

func TestTextInAKnownFormatMustParse(t *testing.T) {
	const optOut = `format = "text"`
	wantError(t, "apps/a/f:2:1: this is not valid json", appA, `file "f.json" { source = "f" }`, "apps/a/f", "{\n\"a\" 1}")
	wantError(t, optOut+" in its dir block", appA, `dir "d" {}`, "apps/a/d/f.yaml", "a: [")
	wantError(t, optOut+" in its file block to ship it unchecked (in staging/bj)", appA, `file "f.json" { template = "f" }`, "apps/a/f", `[${env == "prod" ? 1 : "x"}]`)
	for app, text := range map[string]string{
		"file \"f.json\" {\nsource = \"f\"\n" + optOut + "\n}": "{",
		`file "f.yaml" { source = "f" }`:                       "\ufeffa: 1\r\n---\r\nb: 2\r\n",
		`file "my.cnf" { source = "f" }`:                       "!includedir /etc/mysql/conf.d/\n[mysqld]\nskip-name-resolve\n",
		`file "f.json" { template = "f" }`:                     `{"id": ${host.var.id}, "name": "${host.name}"}`,
		`file "f.toml" { template = "f" }`:                     "${host.var.lines}\n",
	} {
		if got := messages(render(t, repo(appA, app, "apps/a/f", text))); got != "" {
			t.Errorf("%q gives\n%s", text, got)
		}
	}
}
