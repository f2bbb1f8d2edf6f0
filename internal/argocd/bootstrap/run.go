package bootstrap

// The resources of one Terraform run tell each other what they are doing through its name reservations.

func resumed(secret string) string { return "resumed cluster Secret " + secret }

func unregistering(secret string) string { return "unregistering cluster Secret " + secret }

func writing(application string) string { return "writing bootstrap Application " + application }

// noteInRun records an event for the rest of this run.
func (r Registrar) noteInRun(event string) { r.lifecycle.ReserveOnce(event) }

// runHas reports whether an event has been noted.
func (r Registrar) runHas(event string) bool { return r.lifecycle.Reservations.Held(event) }
