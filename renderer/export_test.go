package renderer

// Steps returns the work that the app was charged for.
func (a *App) Steps() int { return a.cost.Steps }
