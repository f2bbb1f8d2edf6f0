package gitrepo

import "testing"

func TestReadsAndCommits(t *testing.T) {
	overBothProtocols(t, files{"README": "hello", "clusters/a/old.yaml": "old", "clusters/a/deep/x.yaml": "x"}, func(f *fixture) {
		f.config.AuthorName, f.config.AuthorEmail = "Platform Team", "platform@example.com"
		r := f.client()
		equal(f, f.read(r, "clusters/a"), files{"clusters/a/old.yaml": "old"})
		equal(f, f.read(r, "."), files{"README": "hello"})
		equal(f, f.read(r, "clusters/none/at-all"), files{})

		change := files{"clusters/a/old.yaml": "", "clusters/a/deep/x.yaml": "", "clusters/b c/né.yaml": "new", "README": "hello"}
		equal(f, f.push(r, change), Result{Commit: f.git("rev-parse", "main"), Branch: "main"})
		equal(f, f.git("log", "-1", "--format=%an <%ae>%n%B"), "Platform Team <platform@example.com>\nHand over 3 files\n\n"+
			"Hand over:\n- clusters/a/deep/x.yaml\n- clusters/a/old.yaml\n- clusters/b c/né.yaml")
		equal(f, f.git("ls-tree", "--name-only", "main:clusters"), "b c")
		equal(f, f.push(r, change), Result{Branch: "main"})

		f.commit(files{"clusters/b c/theirs.yaml": "theirs"})
		equal(f, f.read(r, "clusters/b c"), files{"clusters/b c/né.yaml": "new", "clusters/b c/theirs.yaml": "theirs"})
		f.wantFiles("main", files{"README": "hello", "clusters/b c/né.yaml": "new", "clusters/b c/theirs.yaml": "theirs"})
		equal(f, f.log("main"), []string{"Change", "Hand over 3 files", "Change"})
	})
}
