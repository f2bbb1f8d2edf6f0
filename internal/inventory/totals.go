package inventory

// Totals counts entries. Each is in one of the four classes, and may be unfinished as well.
type Totals struct{ Total, Terraform, GitOps, Both, Other, Unfinished int64 }

func (t Totals) with(e Entry) Totals {
	t.Total++
	switch e.ManagedBy {
	case Terraform:
		t.Terraform++
	case GitOps:
		t.GitOps++
	case Both:
		t.Both++
	case Other:
		t.Other++
	}
	if e.Unfinished != "" {
		t.Unfinished++
	}
	return t
}

// Totals counts the report's entries. Only those that Terraform has count for an owner.
func (r Report) Totals() (all Totals, byKind, byOwner map[string]Totals) {
	byKind, byOwner = map[string]Totals{}, map[string]Totals{}
	for _, e := range r.Entries {
		all = all.with(e)
		byKind[string(e.Kind)] = byKind[string(e.Kind)].with(e)
		if e.InTerraform() {
			byOwner[e.OwnerName()] = byOwner[e.OwnerName()].with(e)
		}
	}
	return all, byKind, byOwner
}
