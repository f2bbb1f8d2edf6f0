package acceptance

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/idp-bridge/terraform-provider-idp/internal/provider"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

func providerSchema(t *testing.T) *tfprotov6.GetProviderSchemaResponse {
	t.Helper()
	return must(providerserver.NewProtocol6(provider.New("test"))().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{}))(t)
}

var namesItsDefault = regexp.MustCompile(`[Dd]efault|Required`)

func checkDescribed(t *testing.T, at string, block *tfprotov6.SchemaBlock) {
	t.Helper()
	for _, a := range block.Attributes {
		if a.Description == "" || (a.Optional && !namesItsDefault.MatchString(a.Description)) {
			t.Errorf("%s.%s needs a description with its default, and has %q", at, a.Name, a.Description)
		}
	}
	for _, nested := range block.BlockTypes {
		checkDescribed(t, at+"."+nested.TypeName, nested.Block)
	}
}

func TestManualCoversEveryType(t *testing.T) {
	t.Parallel()
	all, actions := providerSchema(t), map[string]*tfprotov6.Schema{}
	for name, action := range all.ActionSchemas {
		actions[name] = action.Schema
	}
	checkDescribed(t, "provider", all.Provider.Block)
	for folder, schemas := range map[string]map[string]*tfprotov6.Schema{
		"resources": all.ResourceSchemas, "data-sources": all.DataSourceSchemas, "ephemeral-resources": all.EphemeralResourceSchemas,
		"list-resources": all.ListResourceSchemas, "actions": actions,
	} {
		for name, schema := range schemas {
			checkDescribed(t, name, schema.Block)
			short := strings.TrimPrefix(name, "idp_")
			page := string(must(os.ReadFile(filepath.Join(programs.Root(), "docs", folder, short+".md")))(t))
			if !strings.Contains(page, "## Example Usage") || (folder == "resources" && short != "readiness_gate" && !strings.Contains(page, "## Import")) {
				t.Errorf("the page of %s lacks an example, or how to import it", name)
			}
		}
	}
}

var (
	codeBlock    = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan     = regexp.MustCompile("`[^`\n]*`")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	namedAnchor  = regexp.MustCompile(`<a id="([^"]+)">`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchorsOf derives a heading's anchor as GitHub does.
func anchorsOf(page string) (anchors []string) {
	prose := codeBlock.ReplaceAllString(page, "")
	for _, match := range heading.FindAllStringSubmatch(prose, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	for _, match := range namedAnchor.FindAllStringSubmatch(prose, -1) {
		anchors = append(anchors, match[1])
	}
	return anchors
}

// brokenLinks returns the relative links of a page that lead to no file, or to no heading in it.
func brokenLinks(files fs.FS, name, page string) (broken []string) {
	prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(page, ""), "")
	for _, match := range markdownLink.FindAllStringSubmatch(prose, -1) {
		link := match[1]
		if strings.Contains(link, "://") {
			continue
		}
		file, anchor, _ := strings.Cut(link, "#")
		target := name
		if file != "" {
			target = path.Join(path.Dir(name), file)
		}
		_, err := fs.Stat(files, target)
		text, _ := fs.ReadFile(files, target) // A link may lead to a folder, which has no anchors.
		if err != nil || (anchor != "" && !slices.Contains(anchorsOf(string(text)), anchor)) {
			broken = append(broken, link)
		}
	}
	return broken
}

func TestManualLinksResolve(t *testing.T) {
	t.Parallel()
	files := os.DirFS(programs.Root())
	const sample = "[a](../index.md#schema) [b](../index.md#nowhere) [c](nowhere.md) `[d](code.md)` [e](https://example.com/x.md)"
	if got := brokenLinks(files, "docs/guides/sample.md", sample); !slices.Equal(got, []string{"../index.md#nowhere", "nowhere.md"}) {
		t.Fatalf("of the sample's links, these were found broken: %q", got)
	}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		for _, name := range must(fs.Glob(files, pattern))(t) {
			for _, link := range brokenLinks(files, name, string(must(fs.ReadFile(files, name))(t))) {
				t.Errorf("%s links to %s, which does not exist", name, link)
			}
		}
	}
}

// snippetKinds are the folders under examples that have a folder of snippets for each type.
var snippetKinds = []string{"resources", "data-sources", "ephemeral-resources", "actions", "functions"}

// TestManualExamplesValidate covers the snippets that the reference shows. TestEveryExampleIsChecked covers the rest.
func TestManualExamplesValidate(t *testing.T) {
	w := newOfflineWorld(t)
	examples := exampleFiles()
	root := string(must(fs.ReadFile(examples, "provider/provider.tf"))(t))
	for _, kind := range snippetKinds {
		for _, folder := range must(fs.Glob(examples, kind+"/*"))(t) {
			w.ok(os.CopyFS(filepath.Join(w.Dir, folder), must(fs.Sub(examples, folder))(t)))
			w.file(folder+"/versions.tf", requiredProviders)
			name := strings.ReplaceAll(folder, "/", "-")
			snippet, _ := fs.ReadFile(examples, folder+"/resource.tf")
			inputs := ""
			for _, variable := range variableBlock.FindAllSubmatch(snippet, -1) {
				inputs += fmt.Sprintf("%s = timestamp()\n", variable[1]) // It is unknown, as a root module's variable is.
			}
			root += fmt.Sprintf("module %q {\nsource = \"./%s\"\n%s}\n", name, folder, inputs)
			// Terraform allows import blocks only in the root module.
			if block, err := fs.ReadFile(examples, folder+"/import-by-identity.tf"); err == nil {
				root += regexp.MustCompile(`to += `).ReplaceAllString(string(block), "${0}module."+name+".")
				w.file(folder+"/import-by-identity.tf", "")
			}
		}
	}
	w.file("main.tf", root)
	for _, query := range must(fs.Glob(examples, "list-resources/*/list-resource.tfquery.hcl"))(t) {
		w.file(filepath.Base(filepath.Dir(query))+".tfquery.hcl", string(must(fs.ReadFile(examples, query))(t)))
	}
	w.run("init")
	w.start("validate", "-query").exits(0, "The configuration is valid")
	if output, err := w.Command(t.Context(), "fmt", "-check", "-recursive", filepath.Join(programs.Root(), "examples")).CombinedOutput(); err != nil {
		t.Errorf("these examples need terraform fmt:\n%s", output)
	}
}
