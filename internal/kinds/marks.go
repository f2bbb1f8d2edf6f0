package kinds

// MarkPrefix starts the key of every annotation or label that the provider writes for itself. It is a released format.
const MarkPrefix = "idp-bridge.io/"
