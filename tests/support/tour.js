// Goes through a report as a reader would, and then replaces the page with what it saw, as JSON.
(() => {
  const escaped = letter => '\\u' + letter.charCodeAt(0).toString(16).padStart(4, '0');
  const all = selector => [...document.querySelectorAll(selector)];
  const firstColumn = () => all('.list tbody td:first-child').map(cell => cell.textContent);
  const hover = node => {
    node.dispatchEvent(new PointerEvent('pointermove', {bubbles: true}));
    return document.getElementById('tip').textContent;
  };
  const seen = {heading: all('h1')[0].textContent, problems: firstColumn(), pages: [], badNumbers: 0};
  const useEveryControl = () => {
    for (const button of all('main button')) button.click();
    for (let i = 0; i < all('select').length; ++i) {
      const select = all('select')[i];
      select.selectedIndex = select.options.length - 1;
      select.dispatchEvent(new Event('change'));
    }
    seen.badNumbers += /NaN|undefined|Infinity|>null</.test(document.querySelector('main').innerHTML);
  };
  useEveryControl();

  for (let number = 1; number <= problems.length; ++number) {
    history.replaceState(null, '', `#${number}`);
    dispatchEvent(new Event('hashchange'));
    const page = {cards: all('h2').map(title => title.textContent), byTime: firstColumn()};
    page.tips = all('circle.winner').map(hover);
    page.heatCells = all('.heat td[style]').length;
    all('.list th button')[0]?.click();
    page.byNumber = firstColumn();
    page.text = document.querySelector('main').textContent.slice(0, 20000);
    useEveryControl();
    seen.pages.push(page);
  }

  const background = () => getComputedStyle(document.body).backgroundColor;
  const before = background();
  document.getElementById('theme').click();
  seen.changesTheme = background() !== before;
  seen.strangeElements = all('img, marquee').length;
  document.body.textContent = `SEEN${JSON.stringify(seen).replace(/[<>&\u0080-\uffff]/g, escaped)}SEEN`;
})();
