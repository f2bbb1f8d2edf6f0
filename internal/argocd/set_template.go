package argocd

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"sigs.k8s.io/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// reads lists parameters by their dotted paths, as post-selectors and merge keys write them: "metadata.labels.env".
// A path stands for all that is under it.
type reads []string

const everyParameter = ""

// touches reports whether a parameter is read, or a part of it, or a map that holds it.
func (r reads) touches(path string) bool {
	return slices.ContainsFunc(r, func(read string) bool {
		return read == everyParameter || strings.HasPrefix(path+".", read+".") || strings.HasPrefix(read, path+".")
	})
}

// readsIn finds what the templates in value read, in either syntax. Argo CD renders the keys of maps too.
func readsIn(value any) reads {
	var r reads
	switch value := value.(type) {
	case string:
		r.addTemplate(value)
	case []any:
		for _, item := range value {
			r = append(r, readsIn(item)...)
		}
	case kube.Fields:
		for key, item := range value {
			r = slices.Concat(r, readsIn(key), readsIn(item))
		}
	}
	return r
}

var (
	templateAction = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// plainTag is a parameter of a set without goTemplate.
	plainTag = regexp.MustCompile(`\{\{\s*(\w[\w./\[\]-]*)\s*\}\}`)
)

// addTemplate takes a template that cannot be parsed to read everything.
func (r *reads) addTemplate(text string) {
	text = plainTag.ReplaceAllStringFunc(text, func(tag string) string {
		path := plainTag.FindStringSubmatch(tag)[1]
		if path == "else" || path == "end" {
			return tag
		}
		*r = append(*r, path)
		return ""
	})
	trees := map[string]*parse.Tree{}
	parser := parse.New("template")
	parser.Mode = parse.SkipFuncCheck
	if _, err := parser.Parse(text, "", "", trees); err != nil {
		*r = append(*r, everyParameter)
		return
	}
	for _, tree := range trees {
		r.add(true, tree.Root)
	}
}

// add counts a value as read whole where it is assigned, ranged over or passed on. So variables need no following,
// and neither does the dot once it is no longer the root.
func (r *reads) add(dotIsRoot bool, nodes ...parse.Node) {
	for _, node := range nodes {
		if path, ok := pathOf(node, dotIsRoot); ok {
			*r = append(*r, strings.Join(path, "."))
		}
		switch node := node.(type) {
		case *parse.ListNode:
			if node != nil {
				r.add(dotIsRoot, node.Nodes...)
			}
		case *parse.ActionNode:
			r.add(dotIsRoot, node.Pipe)
		case *parse.TemplateNode:
			r.add(dotIsRoot, node.Pipe)
		case *parse.ChainNode:
			r.add(dotIsRoot, node.Node)
		case *parse.IfNode:
			r.add(dotIsRoot, node.Pipe, node.List, node.ElseList)
		case *parse.RangeNode:
			r.add(dotIsRoot, node.Pipe, node.ElseList)
			r.add(false, node.List)
		case *parse.WithNode:
			r.add(dotIsRoot, node.Pipe, node.ElseList)
			r.add(false, node.List)
		case *parse.PipeNode:
			for i := 0; node != nil && i < len(node.Cmds); i++ {
				r.addCommand(dotIsRoot, node.Cmds[i].Args, i > 0)
			}
		case *parse.StringNode:
			r.addTemplate(node.Text) // The second generator of a matrix is rendered twice.
		}
	}
}

// addCommand narrows a look-up in a map to the keys that are spelled out.
func (r *reads) addCommand(dotIsRoot bool, args []parse.Node, piped bool) {
	var from parse.Node
	var keys, rest []parse.Node
	switch function := args[0].String(); {
	case piped || len(args) < 3:
	case function == "index" || function == "get" || function == "hasKey":
		from, keys = args[1], args[2:]
	case function == "dig":
		from, keys, rest = args[len(args)-1], args[1:len(args)-2], args[len(args)-2:len(args)-1]
	}
	path, narrows := pathOf(from, dotIsRoot)
	if !narrows {
		r.add(dotIsRoot, args...)
		return
	}
	for _, key := range keys {
		literal, ok := key.(*parse.StringNode)
		if !ok {
			break
		}
		path = append(path, literal.Text)
	}
	*r = append(*r, strings.Join(path, "."))
	r.add(dotIsRoot, slices.Concat(keys, rest)...)
}

// pathOf returns the keys by which node goes down from the root, if it does.
func pathOf(node parse.Node, dotIsRoot bool) ([]string, bool) {
	switch node := node.(type) {
	case *parse.DotNode:
		return nil, dotIsRoot
	case *parse.FieldNode:
		return slices.Clone(node.Ident), dotIsRoot
	case *parse.VariableNode:
		return slices.Clone(node.Ident[1:]), node.Ident[0] == "$"
	}
	return nil, false
}

// plainSyntax makes the two syntaxes of a plain parameter comparable.
func plainSyntax(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, " ", ""), "{{.", "{{")
}

var (
	metadataKey = regexp.MustCompile(`\bmetadata["']?\s*:`)
	nameKey     = regexp.MustCompile(`\bname["']?\s*:`)
	specKey     = regexp.MustCompile(`\bspec["']?\s*:`)
	// silentAction prints nothing.
	silentAction     = regexp.MustCompile(`\{\{-?\s*((if|else|end|range|with)\b|/\*|\$\w*\s*:?=)[^{}]*\}\}`)
	computedMetadata = regexp.MustCompile(`\bmetadata["']?\s*:[ \t]*(\{\s*)?\{\{`)
	indentFunction   = regexp.MustCompile(`\b(n?)indent\s+(\d+)`)
)

// maySetName is false only for a templatePatch that plainly writes other fields.
func maySetName(patch string) bool {
	switch {
	case printsNearTheTop(silentAction.ReplaceAllString(patch, "")):
		return true
	case metadataKey.MatchString(patch):
		return nameKey.MatchString(patch)
	}
	return patch != "" && !specKey.MatchString(patch)
}

// printsNearTheTop reports whether an action of a patch may print the key metadata, or a key directly under it.
func printsNearTheTop(patch string) bool {
	inMetadata, metadataDepth := false, 0
	for line := range strings.Lines(patch) {
		text := strings.TrimLeft(line, " ")
		if strings.TrimSpace(text) == "" || text[0] == '#' {
			continue
		}
		depth := len(line) - len(text)
		computed := strings.HasPrefix(text, "{{")
		if match := indentFunction.FindStringSubmatch(text); computed && match != nil {
			more, _ := strconv.Atoi(match[2])
			if match[1] == "n" {
				depth = 0
			}
			depth += more
		}
		if depth == 0 {
			inMetadata, metadataDepth = metadataKey.MatchString(text), 0
		} else if metadataDepth == 0 {
			metadataDepth = depth
		}
		if computed && (depth == 0 || (inMetadata && depth <= metadataDepth)) {
			return true
		}
	}
	return computedMetadata.MatchString(patch)
}

// maySetCluster reports whether a templatePatch has a destination that is more than plainly a namespace.
func maySetCluster(patch string) bool {
	if !strings.Contains(patch, "destination") {
		return false
	}
	plain := templateAction.ReplaceAllString(silentAction.ReplaceAllString(patch, ""), "computed")
	var fields kube.Fields
	// A strict parse fails on a key that two branches both write, where a lax one would hide the first.
	if yaml.UnmarshalStrict([]byte(plain), &fields) != nil {
		return true
	}
	return !slices.Equal(slices.Collect(maps.Keys(kube.Map(fields, "spec", "destination"))), []string{"namespace"})
}
