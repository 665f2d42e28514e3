// The Python editor: CodeMirror, with the theme's colours.

import {
  bracketMatching,
  defaultKeymap,
  EditorView,
  HighlightStyle,
  history,
  historyKeymap,
  indentOnInput,
  indentUnit,
  indentWithTab,
  isolateHistory,
  keymap,
  lineNumbers,
  placeholder,
  pythonLanguage,
  redo,
  syntaxHighlighting,
  Transaction,
  tags,
  undo,
} from "./vendor/codemirror.js";

export const KEYBOARD_HELP = "Tab indents. Escape, then Tab, leaves.";
const TAB_FOCUS_TIMEOUT_MS = 60_000; // any key other than Tab ends this mode sooner
const REPLACE_EVENT = "replace";

const getThemeColour = (name) => `var(--md-code-hl-${name}-color)`;
const HIGHLIGHT_STYLE = HighlightStyle.define([
  { tag: [tags.keyword, tags.bool, tags.null], color: getThemeColour("keyword") },
  { tag: tags.comment, color: getThemeColour("comment") },
  { tag: [tags.string, tags.escape], color: getThemeColour("string") },
  { tag: tags.number, color: getThemeColour("number") },
  {
    tag: [tags.function(tags.definition(tags.variableName)), tags.definition(tags.className)],
    color: getThemeColour("function"),
  },
]);

function enableTabFocus(view) {
  view.setTabFocusMode(TAB_FOCUS_TIMEOUT_MS);
  return true;
}

export class Editor {
  #view;

  /** `onEdit` is called after each change by the reader, including an undo, but not by `setCode`. */
  constructor({ code, label, placeholderText = "", onEdit, onRun }) {
    const runCode = () => {
      onRun();
      return true;
    };
    const handleUpdate = ({ docChanged, transactions }) => {
      if (docChanged && !transactions.some((change) => change.isUserEvent(REPLACE_EVENT))) onEdit();
    };
    this.#view = new EditorView({
      doc: code,
      extensions: [
        pythonLanguage,
        syntaxHighlighting(HIGHLIGHT_STYLE),
        indentUnit.of("    "),
        indentOnInput(),
        bracketMatching(),
        lineNumbers(),
        history(),
        placeholderText ? placeholder(placeholderText) : [],
        keymap.of([
          { key: "Mod-Enter", run: runCode },
          { key: "Ctrl-Enter", run: runCode },
          { key: "Shift-Enter", run: runCode },
          { key: "Escape", run: enableTabFocus },
          indentWithTab,
          ...historyKeymap,
          ...defaultKeymap,
        ]),
        EditorView.contentAttributes.of({ "aria-label": label, "aria-description": KEYBOARD_HELP }),
        EditorView.updateListener.of(handleUpdate),
      ],
    });
  }

  get element() {
    return this.#view.dom;
  }

  get code() {
    return this.#view.state.doc.toString();
  }

  /** Replace the code, as one step of the undo history. */
  setCode(code) {
    if (code === this.code) return;
    this.#view.dispatch({
      changes: { from: 0, to: this.#view.state.doc.length, insert: code },
      annotations: [isolateHistory.of("full"), Transaction.userEvent.of(REPLACE_EVENT)],
    });
  }

  /** Apply Ctrl+Z or Ctrl+Shift+Z from a keyboard `event` on a button, such as Reset. */
  applyHistoryShortcut(event) {
    if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
    event.preventDefault();
    (event.shiftKey ? redo : undo)(this.#view);
  }
}
