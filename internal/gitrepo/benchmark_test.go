package gitrepo

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
)

// BenchmarkLargeRepository has 50,000 files of about 1 kB in 500 folders. Each run has a new client, as each apply has.
func BenchmarkLargeRepository(b *testing.B) {
	f := newFixture(b, nil)
	f.git("config", "core.bare", "true") // Otherwise the server would check the files out after a push.
	var stream bytes.Buffer
	stream.WriteString("commit refs/heads/main\ncommitter Test <test@example.com> 0 +0000\ndata 0\n")
	for i := range 50_000 {
		content := strings.Repeat(fmt.Sprintf("setting-%d: some value\n", i), 40)
		fmt.Fprintf(&stream, "M 100644 inline clusters/%d/%d.yaml\ndata %d\n%s\n", i%500, i, len(content), content)
	}
	load := f.server.Command(b.Context(), "fast-import", "--quiet")
	load.Stdin = &stream
	ok(b, load.Run())

	commits := 0
	for _, filter := range []string{"true", "false"} {
		f.git("config", "uploadpack.allowFilter", filter)
		b.Run("filter="+filter+"/read a folder and commit", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				commits++
				r := f.client()
				equal(b, len(must(contents(must(r.Branch(b.Context()))(b), "clusters/7"))(b)), 100)
				result := must(r.Commit(b.Context(), writing(files{"clusters/8/new.yaml": fmt.Sprint(commits)})))(b)
				equal(b, len(result.Commit), 40)
			}
		})
	}
}
