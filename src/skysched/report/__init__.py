"""Plans as people read them: timelines, figures and pages."""
