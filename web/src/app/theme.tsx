import { Monitor, Moon, Sun } from "lucide-react";
import { type ReactNode, useLayoutEffect, useState } from "react";
import { Button } from "../ui/button.tsx";

const KEY = "almanac.theme";
const THEMES = [
  { name: "system", icon: Monitor },
  { name: "light", icon: Sun },
  { name: "dark", icon: Moon },
] as const;

export function ThemeButton(): ReactNode {
  const [saved, save] = useState(() => localStorage.getItem(KEY));
  const theme = THEMES.find(({ name }) => name === saved) ?? THEMES[0];
  const next = THEMES[THEMES.indexOf(theme) + 1] ?? THEMES[0];
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme.name;
    localStorage.setItem(KEY, theme.name);
  }, [theme]);
  return (
    <Button
      look="quiet"
      icon={theme.icon}
      label={`Theme: ${theme.name}. Change to ${next.name}`}
      onClick={() => save(next.name)}
    />
  );
}
