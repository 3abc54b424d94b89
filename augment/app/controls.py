"""A control on the page for every blend setting."""

from collections.abc import Callable, Mapping
from typing import Any

import gradio as gr

from augment.blending.settings import Knob, Settings, Span, knobs

Values = Mapping[Any, Any]  # each component's value
_LEFT_OUT = ("burning", "simulated")  # these choose among several ships and among real fires


class Controls:
    def __init__(self) -> None:
        self.components: set[Any] = set()
        self._readers: dict[str, Callable[[Values], Any]] = {}
        shown = [(name, knob) for name, knob in knobs() if name not in _LEFT_OUT]
        for group in dict.fromkeys(knob.group for _, knob in shown):
            with gr.Tab(group):
                for name, knob in shown:
                    if knob.group == group:
                        with gr.Row():
                            self._readers[name] = self._add(knob, getattr(Settings, name))

    def settings(self, values: Values) -> Settings:
        return Settings(**{name: read(values) for name, read in self._readers.items()})

    def _add(self, knob: Knob, default: Any) -> Callable[[Values], Any]:
        if isinstance(default, bool):
            box = self._keep(gr.Checkbox(default, label=knob.title, info=knob.help))
            return lambda values: values[box]
        if isinstance(default, Span):
            ends = self._slider(knob, default.low, ", from"), self._slider(knob, default.high, ", to")
            return lambda values: Span(*sorted(end(values) for end in ends))
        if default is None:
            fixed = self._keep(gr.Checkbox(label=f"Set the {knob.title.lower()}"))
            slider = self._slider(knob, knob.low, ticks=fixed)
            return lambda values: slider(values) if values[fixed] else None
        return self._slider(knob, default)

    def _slider(self, knob: Knob, value: float, end: str = "", ticks: Any = None) -> Callable[[Values], float]:
        slider = self._keep(
            gr.Slider(knob.low, knob.high, value, step=knob.step, label=knob.title + end, info=knob.help)
        )
        if ticks is not None:  # a slider that was moved is meant to count
            slider.input(None, None, ticks, js="() => true")
        return lambda values: (int if knob.step == 1 else float)(values[slider])

    def _keep(self, component: Any) -> Any:
        self.components.add(component)
        return component
