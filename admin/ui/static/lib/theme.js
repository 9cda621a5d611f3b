// Light or dark: the system's choice unless the user makes one.
import { savedStore, store } from './store.js';

const systemDark = matchMedia('(prefers-color-scheme: dark)');

export const themeChoice = savedStore(localStorage, 'theme', 'auto');

/** 'light' or 'dark', for what CSS cannot paint. */
export const theme = store('');

function apply() {
  const system = systemDark.matches ? 'dark' : 'light';
  const chosen = themeChoice.get() === 'auto' ? system : themeChoice.get();
  document.documentElement.dataset.theme = chosen;
  theme.set(chosen);
}

apply();
themeChoice.listen(apply);
systemDark.addEventListener('change', apply);
