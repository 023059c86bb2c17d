"""English for the words of a Japanese task, since most tools are described in English."""

import re
import unicodedata
from functools import cache

# Each entry has English words, and after the colon the Japanese words for them.
# Verbs are listed by the part that does not inflect.
_GLOSSARY = """
create: 作成 作る 作っ 作り 新規 立て 切っ 切る 生成, add: 追加 足し 足す 付け つけ 登録
write: 書く 書い 書き 記載 記入 追記, save: 保存 出力 残し 残す, record: 記録
copy: コピー 複製 転記, update: 更新 反映, edit: 編集 書き換, change: 変更 変え, fix: 修正 直し 直す
replace: 置換 置き換, set: 設定, rename: リネーム 名前を変, move: 移動 移し 移す, migrate: 移行
organize: 整理, delete: 削除 消す 消し, remove: 外す 外し 解除, undo: 取り消 戻す 戻し
close: クローズ 閉じ 終了, search: 検索 探す 探し, research: 調べ 調査, check: 確認 チェック 確かめ
read: 読む 読ん 読み, get: 取得, show: 表示 見る 見て 見せ 見た 教え 知り, summarize: 要約 まとめ
list: 一覧 リスト 洗い出, post: 投稿, send: 送信 送る 送っ, notify: 通知 連絡 知らせ 報告 告知
share: 共有, reply: 返信 返事, open: 開く 開い 開き, start: 開始 始め, done: 完了
compare: 比較 比べ, convert: 変換 換算, assign: 担当 アサイン 割り当, attach: 添付
upload: アップロード, download: ダウンロード, link: リンク 紐付 紐づ 関連付, select: 選択 選ぶ 選ん
click: クリック 押す 押し, enter: 入力, wait: 待つ 待っ, drag: ドラッグ, hover: ホバー, run: 実行
test: テスト 動作確認, reproduce: 再現, pr: プルリクエスト プルリク, mr: マージリクエスト
merge: マージ, review: レビュー, approve: 承認, commit: コミット, push: プッシュ, fork: フォーク
clone: クローン, branch: ブランチ, diff: 差分, switch: 切り替, checkout: チェックアウト
stage: ステージ, history: 履歴, log: ログ, blog: ブログ, tag: タグ
repository: リポジトリ レポジトリ, code: コード ソース, release: リリース, version: バージョン
ticket: チケット 課題 タスク, create ticket: 起票, issue: イシュー, bug: バグ 不具合, epic: エピック
sprint: スプリント, backlog: バックログ, board: ボード, project: プロジェクト, label: ラベル
status transition: ステータス, status: 状態 状況, worklog: 工数 作業時間 作業ログ, priority: 優先度
due date: 期限 期日, comment: コメント, watcher: ウォッチ, template: テンプレート テンプレ
file: ファイル, folder: フォルダ ディレクトリ, local: ローカル 手元, size: サイズ 容量
structure: 構成 構造, page: ページ, wiki: ウィキ 議事録 手順書 仕様書 設計書, article: 記事
section: セクション 見出し, documentation: ドキュメント マニュアル 公式, howto: 使い方 書き方 方法
library: ライブラリ フレームワーク, database: データベース, table: テーブル, block: ブロック
space: スペース, catalog: カタログ, permissions: 権限, browser: ブラウザ, site: サイト 画面
screenshot: スクリーンショット スクショ キャプチャ, image: 画像, form: フォーム, login: ログイン
button: ボタン, tab: タブ, dialog: ダイアログ, dropdown: プルダウン
mobile: スマホ モバイル レスポンシブ, console: コンソール, error: エラー, network: ネットワーク 通信
request: リクエスト, online: ウェブ ネット, channel: チャンネル チャネル, message: メッセージ 発言
thread: スレッド スレ, reaction: リアクション 絵文字 スタンプ, user: ユーザー ユーザ メンバー
profile: プロフィール, remember: 記憶 覚え, forget: 忘れ, recall: 思い出, think: 考え 検討
timezone: 時刻 何時 時差 タイムゾーン 日本時間, time: 時間, today: 今日, yesterday: 昨日
recent: 最近 直近, cost: コスト 料金 費用 利用料 使用料 課金 請求額, invoice: 請求書, bill: 請求
price: 価格 単価, budget: 予算, forecast: 予測, saving: 節約 削減, spike: 急増 異常 跳ね
estimate: 見積, env: 環境変数, slack: スラック, notion: ノーション
confluence: コンフルエンス コンフル, jira: ジラ, github: ギットハブ, deploy: デプロイ
email: メール, typo: 誤字 タイポ, query: クエリ, migration: マイグレーション, pod: ポッド
"""


def english_in(task: str) -> dict[str, str]:
    """The English words for a task's Japanese ones, each with the word that it translates."""
    translations = _translations()
    text = unicodedata.normalize("NFKC", task)
    found = _any_japanese_word().findall(text)
    return {english: japanese for japanese in found for english in translations[japanese]}


@cache
def _translations() -> dict[str, list[str]]:
    translations = {}
    for entry in re.split(r"[,\n]", _GLOSSARY.strip()):
        english_words, japanese_words = entry.split(":")
        for japanese in japanese_words.split():
            translations[japanese] = english_words.split()
    return translations


@cache
def _any_japanese_word() -> re.Pattern[str]:
    """Matches a word of the glossary. Where several begin at one place, the longest wins."""
    longest_first = sorted(_translations(), key=len, reverse=True)
    return re.compile("|".join(longest_first))
