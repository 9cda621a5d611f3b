// The view library, under the names that the rest of the UI uses.
import { h } from '../third_party/preact/preact.js';
import htm from '../third_party/htm/htm.js';

export { render } from '../third_party/preact/preact.js';
export { useEffect, useId, useLayoutEffect, useRef, useState } from '../third_party/preact/hooks.js';

export const html = htm.bind(h);
