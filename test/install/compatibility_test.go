package install_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	. "github.com/kiln-operator/kiln/test/harness"
)

// expectKept expects that every line from before is still there.
func expectKept(before, now []string) {
	GinkgoHelper()
	Expect(before).NotTo(BeEmpty())
	Expect(sets.List(sets.New(before...).Delete(now...))).To(BeEmpty(), "what is gone or changed")
}

// leaves lists a decoded document as "PATH=VALUE".
func leaves(path string, value any) (lines []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			lines = append(lines, leaves(path+"."+key, field)...)
		}
	case []any:
		for i, item := range value {
			lines = append(lines, leaves(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
	default:
		return []string{fmt.Sprintf("%s=%v", path, value)}
	}
	return lines
}

func leavesOf(document []byte) []string {
	GinkgoHelper()
	var value any
	Expect(yaml.Unmarshal(document, &value)).To(Succeed())
	return leaves("", value)
}

// fieldsOf lists what a schema takes: each field with its type and default, each value of an enum, and that it is optional.
func fieldsOf(path string, schema *apiextensionsv1.JSONSchemaProps) []string {
	lines := []string{path + " " + schema.Type}
	for _, value := range schema.Enum {
		lines = append(lines, fmt.Sprintf("%s can be %s", path, value.Raw))
	}
	if schema.Default != nil {
		lines = append(lines, fmt.Sprintf("%s defaults to %s", path, schema.Default.Raw))
	}
	if schema.Items != nil {
		lines = append(lines, fieldsOf(path+"[]", schema.Items.Schema)...)
	}
	for name, field := range schema.Properties {
		lines = append(lines, fieldsOf(path+"."+name, &field)...)
		if !slices.Contains(schema.Required, name) {
			lines = append(lines, path+"."+name+" is optional")
		}
	}
	return lines
}

func crdFields(root string) (lines []string) {
	for _, file := range Must(filepath.Glob(filepath.Join(root, "config/crd/bases/*.yaml"))) {
		var crd apiextensionsv1.CustomResourceDefinition
		Expect(yaml.Unmarshal(Must(os.ReadFile(file)), &crd)).To(Succeed())
		for _, name := range slices.Concat(crd.Spec.Names.ShortNames, crd.Spec.Names.Categories) {
			lines = append(lines, crd.Name+" is called "+name)
		}
		for _, version := range crd.Spec.Versions {
			lines = append(lines, fieldsOf(crd.Name+"/"+version.Name, version.Schema.OpenAPIV3Schema)...)
		}
	}
	return lines
}

// chartValues lists the path of every value that the chart's schema takes, and each value of an enum.
func chartValues(root string) (lines []string) {
	index := regexp.MustCompile(`\[\d+\]`)
	for _, line := range leavesOf(Must(os.ReadFile(filepath.Join(root, "config/chart/values.schema.json")))) {
		if path, _, _ := strings.Cut(line, "="); !strings.Contains(path, ".enum[") {
			line = path[:strings.LastIndex(path, ".")]
		}
		lines = append(lines, index.ReplaceAllString(line, ""))
	}
	for _, line := range leavesOf(Must(os.ReadFile(filepath.Join(root, "config/chart/values.yaml")))) {
		path, _, _ := strings.Cut(line, "=")
		lines = append(lines, path)
	}
	return lines
}

// goNames lists what the packages under api export. Constants have their values, and so cover labels, annotations and
// reasons. Fields have their tags, and so cover the webhook's payload.
func goNames(root string) (lines []string) {
	for _, path := range slices.Concat(Must(filepath.Glob(root+"/api/*/*.go")), Must(filepath.Glob(root+"/api/*/*/*.go"))) {
		file := Must(parser.ParseFile(token.NewFileSet(), path, nil, 0))
		if strings.HasSuffix(path, "_test.go") || !ast.FileExports(file) {
			continue
		}
		add := func(words ...string) {
			lines = append(lines, strings.TrimPrefix(filepath.Dir(path), root)+" "+strings.Join(words, " "))
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				receiver := ""
				if node.Recv != nil {
					receiver = types.ExprString(node.Recv.List[0].Type)
				}
				add(receiver, node.Name.Name, types.ExprString(node.Type))
			case *ast.ValueSpec:
				for i, value := range node.Values {
					if literal, ok := value.(*ast.BasicLit); ok {
						add(node.Names[i].Name, "=", literal.Value)
					}
				}
				for _, name := range node.Names {
					add(name.Name)
				}
			case *ast.TypeSpec:
				structure, ok := node.Type.(*ast.StructType)
				if !ok {
					add(node.Name.Name, types.ExprString(node.Type))
					break
				}
				for _, field := range structure.Fields.List {
					add(node.Name.Name, fmt.Sprint(field.Names), types.ExprString(field.Type), field.Tag.Value)
				}
			default:
				return true
			}
			return false
		})
	}
	return lines
}

var (
	flagsInHelp = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--?[\w-]+)`)
	verbsInHelp = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
)

// commandLine lists a command's flags, and those of its verbs.
func commandLine(program string, verbs ...string) (lines []string) {
	help := string(Must(exec.Command(program, append(verbs, "--help")...).CombinedOutput()))
	for _, flag := range flagsInHelp.FindAllStringSubmatch(help, -1) {
		lines = append(lines, fmt.Sprint(verbs, flag[1]), fmt.Sprint(verbs, flag[2]))
	}
	if len(verbs) == 0 {
		for _, verb := range verbsInHelp.FindAllStringSubmatch(help, -1) {
			lines = append(lines, commandLine(program, verb[1])...)
		}
	}
	return lines
}

// Metrics and exit codes need releases to show them: see the upgrade's spec.
var _ = Describe("What was written against the released Kiln still has", Slow, func() {
	DescribeTable("every", func(list func(root string) []string, example string) {
		before := list(released(""))
		Expect(before).To(ContainElement(ContainSubstring(example)))
		expectKept(before, list(RepoPath("")))
	},
		Entry("field of the CRDs", crdFields, `.spec.strategy.batches[].gates[] can be "Traffic"`),
		Entry("value of the chart", chartValues, ".uninstall.properties.unfinished.enum=HandOver"),
		Entry("name in the Go types", goNames, `LabelHold = "kiln.dev/hold"`),
	)

	DescribeTable("every flag of", func(name, example string, verbs ...string) {
		before := commandLine(released("bin/"+name), verbs...)
		Expect(before).To(ContainElement(example))
		expectKept(before, commandLine(Binary(name), verbs...))
	},
		Entry("the manager", "kiln-manager", "[]-leader-elect"),
		Entry("the uninstall command", "kiln-manager", "[uninstall]-unfinished", "uninstall"),
		Entry("each verb of the plugin", "kubectl-kiln", "[wait]--to-end"),
	)
})
